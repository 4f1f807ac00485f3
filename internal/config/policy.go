package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/useby/useby/shared/policy"
)

const (
	minPoll        = policy.Duration(time.Second)
	maxLadderSteps = 16
)

// readPolicies returns the built-in policies and the file's, which override them by name.
func readPolicies(v value) map[string]policy.Policy {
	policies := policy.Builtin()
	spellings := map[string]string{}
	for name := range policies {
		spellings[name] = name
	}
	for _, item := range v.namedItems("policy", `"clocks"`) {
		name := item.key
		item = item.withContext(fmt.Sprintf("policy %q", name))
		// A policy named "Default" would not override "default", which would keep cancelling.
		if other, taken := spellings[strings.ToLower(name)]; taken && other != name {
			item.fail("differs from policy %q only in its capitals; use that name to replace it, or a different one", other)
		}
		spellings[strings.ToLower(name)] = name
		policies[name] = readPolicy(item)
	}
	return policies
}

func readPolicy(v value) policy.Policy {
	if v.kind == empty {
		v.fail(`has nothing under it; indent its keys beneath its name, or write "clocks: {}" to run no clock`)
	}
	s := v.section(policyKeys)
	p := policy.New(map[policy.Clock]policy.Rule{})
	p.Expect = s.get("expect").duration(0)
	p.Poll = s.get("poll").duration(0)
	p.Durable = s.get("durable").boolean()
	p.Shadow = s.get("shadow").boolean()
	p.Publish = s.get("publish").boolean()
	p.LostAfter = s.get("lostAfter").duration(p.LostAfter)
	p.GiveUpAfter = s.get("giveUpAfter").duration(p.GiveUpAfter)
	p.Retention = s.get("retention").duration(p.Retention)

	if p.Poll != 0 && p.Poll < minPoll {
		s.get("poll").fail("%s is too often; write %s or more", p.Poll, minPoll)
	}
	if p.Durable && p.Shadow {
		s.get("shadow").fail("a durable policy has no cancels to shadow; remove one of the two")
	}
	clocks := s.get("clocks").withContext("").section(clockKeys)
	for _, clock := range policy.Clocks() {
		if rule := clocks.get(string(clock)); rule.present() {
			p.Clocks[clock] = readRule(rule, clock, p.Durable)
		}
	}
	return p
}

func readRule(v value, clock policy.Clock, durable bool) policy.Rule {
	limit, then := v, value{}
	if v.kind == mapping {
		s := v.section(ruleKeys)
		limit, then = s.require("limit", "4h"), s.get("then")
	}
	if clock == policy.Orphaned && isZero(limit) {
		limit.fail("a limit must be positive; write 1ms to start the ladder at once, or leave this clock out to act at once")
		return policy.Rule{}
	}
	rule := policy.Rule{Limit: limit.duration(0), Then: []policy.Step{{Action: policy.Cancel}}}
	switch {
	case then.present():
		rule.Then = readLadder(then, clock, durable)
	case durable && rule.Limit != 0:
		v.fail("a limit alone means cancel, which a durable policy forbids; write {limit: %s, then: [escalate]}", rule.Limit)
	}
	return rule
}

func isZero(v value) bool {
	if !v.present() {
		return false
	}
	d, err := time.ParseDuration(v.text)
	return err == nil && d == 0
}

func readLadder(v value, clock policy.Clock, durable bool) (steps []policy.Step) {
	items := v.list()
	if len(items) == 0 {
		v.fail("has no steps; write [cancel], [escalate] or a ladder such as [escalate: 1h, cancel]")
	}
	if len(items) > maxLadderSteps {
		v.fail("has %d steps; use at most %d, with longer grants", len(items), maxLadderSteps)
	}
	for i, item := range items {
		step, ok := readStep(item)
		if !ok {
			continue
		}
		if fault := stepFault(step, clock, durable, i == len(items)-1); fault != "" {
			item.fail("%s", fault)
		}
		steps = append(steps, step)
	}
	return steps
}

// stepFault returns why a step is invalid at its position in the ladder, or "".
func stepFault(step policy.Step, clock policy.Clock, durable, last bool) string {
	switch action := step.Action; {
	case action == policy.Renew && clock != policy.Working && clock != policy.TTL && clock != policy.Orphaned:
		return fmt.Sprintf("renew rewards progress, but progress ends or restarts the %s clock; use escalate or a longer limit, and keep renew for working, ttl and orphaned", clock)
	case action == policy.Renew && step.Grant == 0:
		return `renew needs a duration; write how much time it grants, as in "renew: 10m"`
	case action == policy.Cancel && step.Grant != 0:
		return fmt.Sprintf("cancel takes no duration; to warn first, write [escalate: %s, cancel]", step.Grant)
	case action == policy.Cancel && durable:
		return `a durable policy cannot cancel; end with escalate, or remove "durable"`
	case action == policy.Cancel && !last:
		return "nothing can follow cancel; make it the last step"
	case step.Grant == 0 && !last:
		return `a bare escalate stops the clock, so nothing can follow it; give it the time to wait, as in "escalate: 1h"`
	case step.Grant != 0 && last:
		return fmt.Sprintf(`nothing says what happens after "%s: %s"; end with cancel or a bare escalate`, action, step.Grant)
	}
	return ""
}

var actions = []policy.Action{policy.Cancel, policy.Escalate, policy.Renew}

// readStep reads "cancel" or "escalate: 1h".
func readStep(v value) (step policy.Step, ok bool) {
	if v.kind != mapping {
		if strings.ContainsAny(v.text, ": ") {
			v.fail(`%s is not a step; write a colon and a space before a duration, as in "escalate: 1h"`, quote(v.text))
			return step, false
		}
		step.Action = oneOf(v, "step", actions, "")
		return step, step.Action != ""
	}
	if len(v.entries) != 1 {
		v.fail("a step is one action; list them in order, as in [escalate: 1h, cancel]")
		return step, false
	}
	e := v.entries[0]
	if step.Action = oneOf(v.keyValue(e), "step", actions, ""); step.Action == "" {
		return step, false
	}
	if e.value.kind == empty && step.Action == policy.Cancel {
		return step, true
	}
	step.Grant = v.child(e.key, e.value).duration(0)
	return step, step.Grant != 0
}
