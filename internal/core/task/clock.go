package task

import (
	"fmt"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// zero returns when a clock would have read zero had it never paused, so that its
// reading at any time is that time less this one. For every clock but ttl, a
// reading later than the last look is a guess until another look confirms it.
func (r *Record) zero(name policy.Clock) (at Time, running bool) {
	seen := r.LastObserved
	switch name {
	case policy.TTL:
		return r.CreatedAt, true
	case policy.Submitted:
		return seen.At.Add(-r.TimeIn.Submitted), seen.State == api.StateSubmitted
	case policy.Working:
		return seen.At.Add(-r.TimeIn.Working), seen.State == api.StateWorking
	case policy.InputRequired:
		return seen.LastProgress, seen.State == api.StateInputRequired
	case policy.AuthRequired:
		return seen.LastProgress, seen.State == api.StateAuthRequired
	case policy.Idle:
		return r.lastActive(), seen.State == api.StateWorking
	}
	return 0, false
}

// progressClock returns the clock that progress restarts in the task's present state,
// or nil if it has none.
func (r *Record) progressClock() *Clock {
	switch r.LastObserved.State {
	case api.StateWorking:
		return r.Policy.clock(policy.Idle)
	case api.StateInputRequired:
		return r.Policy.clock(policy.InputRequired)
	case api.StateAuthRequired:
		return r.Policy.clock(policy.AuthRequired)
	}
	return nil
}

// deadline returns when a clock takes its next step if nothing changes.
func (r *Record) deadline(c *Clock) Time {
	zero, running := r.zero(c.Name)
	if !running || c.Stopped {
		return never
	}
	return max(zero.Add(c.threshold()), r.RenewedUntil)
}

// NextDeadline returns the clock with the earliest deadline, or nil if none is running.
func (r *Record) NextDeadline() (next *Clock, at Time) {
	at = never
	for i := range r.Policy.Clocks {
		if d := r.deadline(&r.Policy.Clocks[i]); d < at {
			next, at = &r.Policy.Clocks[i], d
		}
	}
	return next, at
}

// expired reports whether the look that was just observed lets a clock take its step.
func (r *Record) expired(c *Clock, look Look) bool {
	if c.Name == policy.TTL {
		return look.At >= r.deadline(c)
	}
	// The agent read its state at some moment during the call, so only a call that
	// began after the deadline proves that the state lasted until then.
	return look.Fault == nil && look.Began >= r.deadlineBefore(c, look) && look.At >= r.deadline(c)
}

// deadlineBefore returns a clock's deadline as it was before the look. A clock that
// sums intervals moves its deadline on by whatever a look forgives, and no later look
// could catch up with a deadline that each one moved past its own beginning.
func (r *Record) deadlineBefore(c *Clock, look Look) Time {
	at := r.deadline(c)
	if at == never || c.Name != policy.Submitted && c.Name != policy.Working {
		return at
	}
	return max(at.Add(-look.forgiven), r.RenewedUntil)
}

// climb takes the step of every clock that has run out, except that it leaves a
// cancel to its caller: it returns the clock that has wanted one longest, if any.
func (r *Record) climb(look Look, twin string) (wantsCancel *Clock) {
	for i := range r.Policy.Clocks {
		c := &r.Policy.Clocks[i]
		if !r.expired(c, look) || !r.takeStep(c, look, twin) {
			continue
		}
		if wantsCancel == nil || r.deadline(c) < r.deadline(wantsCancel) {
			wantsCancel = c
		}
	}
	return wantsCancel
}

func (r *Record) takeStep(c *Clock, look Look, twin string) (wantsCancel bool) {
	now := look.At
	for c.NextStep().Action == policy.Renew && c.StepIndex+1 < len(c.Then) {
		if reason, earned := r.renewalEarned(c.NextStep().Grant, look); earned {
			r.Counts.Renewals++
			r.emit(Event{Type: api.EventRenewed, At: now, Clock: c.Name, Reason: reason})
			r.grant(c, now)
			return false
		}
		c.StepIndex, c.Until = c.StepIndex+1, c.threshold()
	}

	switch step := c.NextStep(); {
	case step.Action == policy.Escalate && c.StepIndex+1 < len(c.Then):
		cause := r.overrun(c)
		r.grant(c, now)
		r.escalate(now, c.Name, cause+"; "+r.warning(c, step.Grant))
	case step.Action == policy.Cancel && r.Policy.Shadow:
		r.emit(Event{Type: api.EventWouldCancel, At: now, Clock: c.Name, Reason: r.overrun(c)})
		c.Stopped = true
	case step.Action == policy.Cancel && twin != "":
		r.escalate(now, c.Name, fmt.Sprintf(
			"%s, but it is also registered as %s, once with its tenant and once without, so this clock will not cancel it", r.overrun(c), twin))
		c.Stopped = true
	case step.Action == policy.Cancel && !r.Policy.Durable:
		return true
	default:
		// A bare escalate. A cancel in a durable policy ends here too, should one
		// ever get past the configuration's checks.
		r.escalate(now, c.Name, r.overrun(c)+"; this clock will not cancel it")
		c.Stopped = true
	}
	return false
}

func (r *Record) renewalEarned(grant Duration, look Look) (reason string, earned bool) {
	if look.Fault != nil {
		// Only ttl steps without a look. In doubt, the task lives longer.
		return fmt.Sprintf("progress could not be checked; granted %s more", grant), true
	}
	return fmt.Sprintf("still making progress; granted %s more", grant), look.At.Sub(r.LastObserved.LastProgress) < grant
}

// grant moves a clock to its next step. The time granted runs from now and not
// from the limit, so that an outage never eats a warning period.
func (r *Record) grant(c *Clock, now Time) {
	zero, _ := r.zero(c.Name)
	c.StepIndex, c.Until = c.StepIndex+1, now.Sub(zero)+c.NextStep().Grant
}

// overrun says, for people, what limit the task went past.
func (r *Record) overrun(c *Clock) string {
	switch c.Name {
	case policy.Submitted:
		return fmt.Sprintf("did not start within %s", c.Limit)
	case policy.Working:
		return fmt.Sprintf("worked for more than %s", c.Limit)
	case policy.InputRequired:
		return fmt.Sprintf("waited more than %s for an answer", c.Limit)
	case policy.AuthRequired:
		return fmt.Sprintf("waited more than %s for credentials", c.Limit)
	case policy.Idle:
		return fmt.Sprintf("showed no progress for %s", c.Limit)
	}
	if r.Requested.UsefulBy != 0 {
		return "passed its usefulBy time"
	}
	return fmt.Sprintf("outlived its ttl of %s", c.Limit)
}

// warning says, for people, what the clock's next step will do.
func (r *Record) warning(c *Clock, grant Duration) string {
	switch action := c.NextStep().Action; {
	case action == policy.Cancel && r.Policy.Shadow:
		return fmt.Sprintf("it would be cancelled in %s, but the policy is in shadow", grant)
	case action == policy.Cancel:
		return fmt.Sprintf("it will be cancelled in %s unless it is renewed", grant)
	}
	return fmt.Sprintf("it has %s more", grant)
}
