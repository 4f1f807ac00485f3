package task

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/useby/useby/shared/policy"
)

// Policy is a task's own copy of a policy.
type Policy struct {
	Name        string   `json:"name"`
	Revision    string   `json:"rev"`
	Clocks      []Clock  `json:"clocks,omitempty"`
	Expect      Duration `json:"expect,omitzero"`
	Poll        Duration `json:"poll,omitzero"`
	Durable     bool     `json:"durable,omitempty"`
	Shadow      bool     `json:"shadow,omitempty"`
	LostAfter   Duration `json:"lost,omitzero"`
	GiveUpAfter Duration `json:"giveUp,omitzero"`
	Retention   Duration `json:"keep"`
}

// Clock is one of a task's clocks, with its place on its ladder.
type Clock struct {
	Name  policy.Clock `json:"n"`
	Limit Duration     `json:"l"`
	Then  []Step       `json:"t"`
	// StepIndex is the next step. Past the first, Until is the reading at which it is taken.
	StepIndex int      `json:"rung,omitempty"`
	Until     Duration `json:"until,omitzero"`
	Stopped   bool     `json:"stopped,omitempty"`
	// Refusals counts the agent's refusals in a row of this clock's cancels. While
	// there are any, LastAttemptAt is when the task's latest attempt began or was refused.
	Refusals      int  `json:"refusals,omitempty"`
	LastAttemptAt Time `json:"asked,omitzero"`
	// Final says that the clock restarted just after a refusal. Once it stops, only
	// progress that no cancel can have caused restarts it.
	Final bool `json:"final,omitempty"`
	// Warned is the cancel time, perhaps never, that this clock warned of under the task's
	// earlier policy. It is kept until the new ladder reaches its own warning.
	Warned Time `json:"warned,omitzero"`
}

// cancelEchoWindow is how long after a refused cancel a change may be only the agent's
// response to it. Some agents answer each cancel with a new question.
const cancelEchoWindow = Minute

// Step is one step of a ladder, stored as "cancel" or "escalate:60000".
type Step struct {
	Action policy.Action
	Grant  Duration
}

// MarshalText implements encoding.TextMarshaler.
func (s Step) MarshalText() ([]byte, error) {
	if s.Grant == 0 {
		return []byte(s.Action), nil
	}
	return fmt.Appendf(nil, "%s:%d", s.Action, s.Grant), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Step) UnmarshalText(text []byte) error {
	action, grant, granted := strings.Cut(string(text), ":")
	*s = Step{Action: policy.Action(action)}
	if !granted {
		return nil
	}
	ms, err := strconv.ParseInt(grant, 10, 64)
	s.Grant = Duration(ms)
	return err
}

// setPolicy gives the task its own copy of a policy, with the registration's deadline
// as the limit of the ttl clock, and an orphaned clock only if it has a parent. Every ladder starts at its first step.
func (r *Record) setPolicy(name string, p policy.Policy) {
	r.Policy = Policy{
		Name:        name,
		Revision:    p.Revision(),
		Expect:      DurationOf(p.Expect),
		Poll:        DurationOf(p.Poll),
		Durable:     p.Durable,
		Shadow:      p.Shadow,
		LostAfter:   DurationOf(p.LostAfter),
		GiveUpAfter: DurationOf(p.GiveUpAfter),
		Retention:   DurationOf(p.Retention),
	}
	r.UsefulBy = r.Requested.UsefulBy
	if r.Requested.TTL != 0 {
		r.UsefulBy = r.CreatedAt.Add(r.Requested.TTL)
	}
	for _, name := range policy.Clocks() {
		rule, runs := p.Clocks[name]
		clock := Clock{Name: name, Limit: DurationOf(rule.Limit)}
		for _, step := range rule.Then {
			clock.Then = append(clock.Then, Step{step.Action, DurationOf(step.Grant)})
		}
		if name == policy.TTL && r.UsefulBy != 0 {
			clock.Limit = r.UsefulBy.Sub(r.CreatedAt)
			if !runs && !p.Durable {
				clock.Then, runs = []Step{{Action: policy.Cancel}}, true
			}
		} else if name == policy.TTL && runs {
			r.UsefulBy = r.CreatedAt.Add(clock.Limit)
		}
		if name == policy.Orphaned {
			if !runs {
				clock.Then = []Step{{Action: policy.Cancel}}
			}
			if !runs && p.Durable {
				clock.Then[0].Action = policy.Escalate
			}
			runs = r.Parent != nil
		}
		if runs {
			r.Policy.Clocks = append(r.Policy.Clocks, clock)
		}
	}
}

// clock returns the task's clock of that name, or nil if it has none.
func (t *Policy) clock(name policy.Clock) *Clock {
	for i := range t.Clocks {
		if t.Clocks[i].Name == name {
			return &t.Clocks[i]
		}
	}
	return nil
}

// noteAttempt starts the echo window of each clock that has been refused. The agent may
// respond to any cancel, whichever clock or caller sent it.
func (t *Policy) noteAttempt(now Time) {
	for i := range t.Clocks {
		if c := &t.Clocks[i]; c.Refusals > 0 {
			c.LastAttemptAt = now
		}
	}
}

// restart puts a clock that has gone back to zero on its first step again, for a
// change that came after the given time.
func (t *Policy) restart(name policy.Clock, after Time) {
	c := t.clock(name)
	if c == nil {
		return
	}
	if after >= c.LastAttemptAt.Add(cancelEchoWindow) {
		c.Refusals, c.LastAttemptAt, c.Final = 0, 0, false
	}
	c.Warned = 0
	if !c.Stopped || !c.Final {
		c.StepIndex, c.Until, c.Stopped, c.Final = 0, 0, false, c.Refusals > 0 // safeguard: stays-stopped
	}
}

// NextStep returns the step that the clock takes when it next runs out.
func (c *Clock) NextStep() Step { return c.Then[c.StepIndex] }

// threshold is the reading at which the clock takes its next step.
func (c *Clock) threshold() Duration {
	if c.StepIndex == 0 {
		return c.Limit
	}
	return c.Until
}
