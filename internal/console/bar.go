package console

import (
	"fmt"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// nearLimit is the share of its limit from which a running clock stands out.
const nearLimit = 0.8

// measures says what each clock counts.
var measures = map[policy.Clock]string{
	policy.TTL:           "since it was created",
	policy.Submitted:     "waiting to start",
	policy.Working:       "working, in all",
	policy.InputRequired: "waiting for an answer",
	policy.AuthRequired:  "waiting for credentials",
	policy.Idle:          "working with no progress",
	policy.Orphaned:      "since its parent was stopped",
}

// bar draws a clock, from its start to its last step. Positions are percentages of that.
type bar struct {
	Clock    policy.Clock
	Measures string
	// Reading is the time used against the limit, and State says why a clock is not counting.
	Reading, State string
	Tone           explain.Tone
	Used, Limit    string
	// HasGrace says that the bar goes on past the limit.
	HasGrace bool
	Steps    []step
}

type step struct {
	Action policy.Action
	Text   string
	Done   bool
	// Due and Position are set for a step that is coming.
	Due      *moment
	Position string
}

func (r *request) barOf(t api.Task, c api.ClockReading, readAt time.Time, paused bool) bar {
	used, limit := time.Duration(c.UsedMs)*time.Millisecond, time.Duration(c.LimitMs)*time.Millisecond
	length := max(limit, used, time.Millisecond)
	for _, s := range c.Steps {
		if !s.At.IsZero() {
			length = max(length, used+s.At.Sub(readAt))
		}
	}
	position := func(reading time.Duration) string {
		return fmt.Sprintf("%.1f%%", 100*float64(max(reading, 0))/float64(length))
	}

	b := bar{Clock: c.Clock, Measures: measures[c.Clock], Used: position(used), Limit: position(limit), Reading: readingOf(used, limit)}
	b.HasGrace = length > max(limit, time.Millisecond)
	switch {
	case t.Clock == c.Clock && t.Outcome == api.OutcomeExpired:
		b.Tone, b.State = explain.Bad, "expired"
	case !explain.IsOpen(t):
		b.Tone = explain.Faint
	case !c.Running:
		b.Tone, b.State = explain.Faint, "not running"
	case c.Stopped:
		b.Tone, b.State = explain.Warning, "takes no more steps"
	case t.Phase == api.PhaseWatching && t.RenewedUntil.After(r.now):
		b.Tone, b.State = explain.Good, "renewed until "+explain.LocalTime(t.RenewedUntil, r.now)
	case used >= limit:
		b.Tone = explain.Bad
	case float64(used) >= nearLimit*float64(limit):
		b.Tone = explain.Warning
	}
	for _, s := range c.Steps {
		next := step{Action: s.Action, Text: describeStep(s, t.Shadow, paused), Done: s.Done}
		if !s.At.IsZero() {
			next.Due, next.Position = new(r.moment(s.At)), position(used+s.At.Sub(readAt))
		}
		b.Steps = append(b.Steps, next)
	}
	return b
}

func readingOf(used, limit time.Duration) string {
	text := "0s"
	if used >= time.Second {
		text = humanize.Span(used)
	}
	if limit <= 0 {
		return text + "; it acts at once"
	}
	return text + " of " + humanize.Span(limit)
}

func describeStep(s api.PlannedStep, shadow, paused bool) string {
	grant := humanize.Limit(s.GrantMs)
	switch {
	case s.Action == policy.Renew:
		return "Allow " + grant + " more if it is making progress"
	case s.Action == policy.Escalate && s.GrantMs != 0:
		return "Tell someone, and allow " + grant + " more"
	case s.Action == policy.Escalate:
		return "Tell someone, and leave it running"
	case shadow:
		return "Record that it would be cancelled"
	case paused && !s.Done:
		return "Cancel it, once its agent is resumed"
	}
	return "Cancel it"
}
