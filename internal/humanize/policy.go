package humanize

import (
	"fmt"
	"strings"
	"time"

	"github.com/useby/useby/shared/policy"
)

// limitFormats describes when each clock runs out. %s is its limit.
var limitFormats = map[policy.Clock]string{
	policy.TTL:           "%s after the task was created",
	policy.Submitted:     "After %s without starting",
	policy.Working:       "After %s of work in all",
	policy.InputRequired: "After %s waiting for an answer",
	policy.AuthRequired:  "After %s waiting for credentials",
	policy.Idle:          "After %s of work with no progress",
	policy.Orphaned:      "%s after its parent task is stopped",
}

// Rule says in one sentence when a clock runs out, and what follows.
func Rule(clock policy.Clock, rule policy.Rule, shadow bool) string {
	return fmt.Sprintf(limitFormats[clock]+": %s.", InWords(rule.Limit), describeLadder(rule.Then, shadow))
}

func describeLadder(steps []policy.Step, shadow bool) string {
	var phrases []string
	for i := 0; i < len(steps); {
		step, times := steps[i], 0
		for ; i < len(steps) && steps[i] == step; i++ {
			times++
		}
		var phrase string
		switch {
		case step.Action == policy.Renew:
			phrase = fmt.Sprintf("allow %s more if it is making progress", InWords(step.Grant))
		case step.Action == policy.Escalate && step.Grant != 0:
			phrase = fmt.Sprintf("tell someone and allow %s more", InWords(step.Grant))
		case step.Action == policy.Escalate:
			phrase = "tell someone, and leave it running"
		case shadow:
			phrase = "record that it would be cancelled"
		default:
			phrase = "cancel it"
		}
		if times > 1 {
			phrase += fmt.Sprintf(" (up to %d times)", times)
		}
		phrases = append(phrases, phrase)
	}
	return strings.Join(phrases, ", then ")
}

// InWords spells out a duration's units, because a 4m that should be 4h is easy to miss.
func InWords(d policy.Duration) string {
	rest := time.Duration(d)
	if rest < 2*time.Minute && rest%time.Second == 0 && rest != time.Minute {
		return Count(int(rest/time.Second), "second")
	}
	var parts []string
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"day", 24 * time.Hour}, {"hour", time.Hour}, {"minute", time.Minute}, {"second", time.Second}, {"millisecond", time.Millisecond}} {
		if rest >= unit.size {
			parts, rest = append(parts, Count(int(rest/unit.size), unit.name)), rest%unit.size
		}
	}
	return strings.Join(parts, " ")
}
