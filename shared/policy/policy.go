// Package policy describes how long a task may take and what happens when it
// takes longer.
package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"
)

// Clock names one way of measuring a task's time.
type Clock string

// The clocks a policy can run.
const (
	// TTL measures the time since the task was created, in any state.
	TTL Clock = "ttl"
	// Submitted measures the time the task has spent waiting to start.
	Submitted Clock = "submitted"
	// Working measures all the time the task has spent working.
	Working Clock = "working"
	// InputRequired measures the present wait for an answer.
	InputRequired Clock = "input-required"
	// AuthRequired measures the present wait for credentials.
	AuthRequired Clock = "auth-required"
	// Idle measures working time since the last sign of progress.
	Idle Clock = "idle"
	// Orphaned measures the time since the task's parent was stopped, in any state.
	Orphaned Clock = "orphaned"
)

// Clocks returns every clock, in the order that useby reports them.
func Clocks() []Clock {
	return []Clock{TTL, Submitted, Working, InputRequired, AuthRequired, Idle, Orphaned}
}

// Action is what a step does.
type Action string

// The actions a step can take.
const (
	// Renew grants more time if the task is making progress.
	Renew Action = "renew"
	// Escalate tells someone.
	Escalate Action = "escalate"
	// Cancel asks the agent to cancel the task.
	Cancel Action = "cancel"
)

// Step is one step of a clock's ladder.
type Step struct {
	// Action is what happens when the clock runs out.
	Action Action `json:"action" enum:"renew,escalate,cancel"`
	// Grant is the time until the next step. The last step has none.
	Grant Duration `json:"grant,omitzero"`
}

// Rule is a clock's limit and its ladder. The clock takes one step each time it runs out.
type Rule struct {
	// Limit is how long the clock runs before the first step.
	Limit Duration `json:"limit"`
	// Then is the ladder. It ends in a cancel, or in an escalate with no grant.
	Then []Step `json:"then"`
}

// Policy is a set of clocks and the timings around them.
type Policy struct {
	// Clocks holds the clocks that run. One that is absent does not.
	Clocks map[Clock]Rule `json:"clocks"`
	// Expect is how long a task usually takes; a look is planned near it.
	Expect Duration `json:"expect,omitzero"`
	// Poll is a fixed interval between looks.
	Poll Duration `json:"poll,omitzero"`
	// Durable forbids any clock to cancel.
	Durable bool `json:"durable,omitempty"`
	// Shadow records what a clock would have cancelled, and cancels nothing.
	Shadow bool `json:"shadow,omitempty"`
	// Publish lists the policy in the public document. It is no part of the revision.
	Publish bool `json:"publish,omitempty"`
	// LostAfter is how long the agent must answer "not found" before a task is lost.
	LostAfter Duration `json:"lostAfter"`
	// GiveUpAfter is how long a task may show no change before it is abandoned.
	GiveUpAfter Duration `json:"giveUpAfter"`
	// Retention is how long a closed task can still be looked up.
	Retention Duration `json:"retention"`
}

// New returns a policy that runs the given clocks with the default timings.
func New(clocks map[Clock]Rule) Policy {
	return Policy{
		Clocks:      clocks,
		LostAfter:   Duration(5 * time.Minute),
		GiveUpAfter: Duration(30 * day),
		Retention:   Duration(7 * day),
	}
}

// Default names the policy that applies when nothing names another.
const Default = "default"

// Builtin returns the policies that exist without being configured.
func Builtin() map[string]Policy {
	after := func(limit time.Duration, action Action) Rule {
		return Rule{Limit: Duration(limit), Then: []Step{{Action: action}}}
	}
	durable := New(map[Clock]Rule{Idle: after(6*time.Hour, Escalate)})
	durable.Durable = true
	return map[string]Policy{
		Default: New(map[Clock]Rule{
			Submitted:     after(time.Hour, Escalate),
			InputRequired: after(4*time.Hour, Cancel),
			AuthRequired:  after(3*day, Cancel),
			Idle:          after(time.Hour, Escalate),
		}),
		"fresh":   New(map[Clock]Rule{TTL: after(90*time.Second, Cancel)}),
		"durable": durable,
	}
}

// Revision is a short hash of what the policy does. It ignores how the policy
// was spelt, and stays the same from one release to the next.
func (p Policy) Revision() string {
	text := fmt.Appendf(nil, "%d %d %t %t %d %d %d",
		p.Expect, p.Poll, p.Durable, p.Shadow, p.LostAfter, p.GiveUpAfter, p.Retention)
	for _, clock := range Clocks() {
		rule, runs := p.Clocks[clock]
		if !runs {
			continue
		}
		text = fmt.Appendf(text, ";%s %d", clock, rule.Limit)
		for _, step := range rule.Then {
			text = fmt.Appendf(text, ",%s %d", step.Action, step.Grant)
		}
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:4])
}
