package simulation

import (
	"time"

	"github.com/useby/useby/shared/policy"
)

// policies has every clock and every kind of step. The limits are short, so that a
// task's whole life takes few looks.
var policies = map[string]policy.Policy{
	"quote":  newPolicy(clocks{policy.TTL: rule(45, cancel)}),
	"warned": newPolicy(clocks{policy.TTL: rule(30, renew(30), escalate(20), cancel)}),
	// This ttl is longer than a wake-up can be delayed, so the scheduled sweep has to schedule one.
	"long": modified(newPolicy(clocks{policy.TTL: rule(2400, cancel)}), func(p *policy.Policy) { p.Expect = seconds(2000) }),
	"support": newPolicy(clocks{
		policy.Submitted: rule(40, cancel), policy.InputRequired: rule(40, cancel), policy.AuthRequired: rule(40, escalate(15), cancel),
	}),
	"research": newPolicy(clocks{policy.Idle: rule(45, cancel), policy.Working: rule(60, renew(30), cancel)}),
	"streams":  newPolicy(clocks{policy.Idle: rule(16, cancel)}),
	"mixed":    newPolicy(clocks{policy.TTL: rule(100, cancel), policy.InputRequired: rule(30, cancel), policy.Idle: rule(40, escalate(0))}),
	"shadow": modified(newPolicy(clocks{policy.TTL: rule(30, cancel), policy.InputRequired: rule(60, cancel)}),
		func(p *policy.Policy) { p.Shadow = true }),
	"durable": modified(newPolicy(clocks{policy.Idle: rule(80, escalate(0))}), func(p *policy.Policy) { p.Durable = true }),

	"graceful":  newPolicy(clocks{policy.Orphaned: rule(20, cancel)}),
	"patient":   newPolicy(clocks{policy.TTL: rule(200, cancel), policy.Orphaned: rule(10, renew(15), escalate(10), cancel)}),
	"watchful":  newPolicy(clocks{policy.InputRequired: rule(90, cancel), policy.Orphaned: rule(5, escalate(0))}),
	"rehearsal": modified(newPolicy(clocks{policy.Orphaned: rule(5, escalate(10), cancel)}), func(p *policy.Policy) { p.Shadow = true }),
}

func (s *simulator) randomPolicy(t *agentTask) string {
	if t.Noisy && t.Healthy && s.plan.faultPeriod == 0 && s.chance(.7) {
		// The oracle can insist that noise is noticed only here, and only under a clock that progress restarts.
		return pick(s.random, "support", "streams")
	}
	if t.parent != nil && s.chance(.7) {
		// Under these, a child is likely to outlive its parent.
		return pick(s.random, "long", "long", "graceful", "patient", "patient", "watchful", "rehearsal", "shadow", "durable")
	}
	return pick(s.random, "quote", "quote", "quote", "warned", "long", "support", "support", "support", "research", "research", "streams", "mixed", "shadow", "durable")
}

type clocks = map[policy.Clock]policy.Rule

var cancel = policy.Step{Action: policy.Cancel}

func renew(grant int) policy.Step { return policy.Step{Action: policy.Renew, Grant: seconds(grant)} }

func escalate(grant int) policy.Step {
	return policy.Step{Action: policy.Escalate, Grant: seconds(grant)}
}

func rule(limit int, then ...policy.Step) policy.Rule {
	return policy.Rule{Limit: seconds(limit), Then: then}
}

func newPolicy(c clocks) policy.Policy {
	return policy.Policy{Clocks: c, LostAfter: seconds(20), GiveUpAfter: seconds(150), Retention: seconds(60)}
}

func modified(p policy.Policy, change func(*policy.Policy)) policy.Policy {
	change(&p)
	return p
}

func seconds(n int) policy.Duration { return policy.Duration(time.Duration(n) * time.Second) }
