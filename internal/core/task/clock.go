package task

import (
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// startOf defines each clock: whether it is running, and the time that it counts from.
// For a clock that has paused, that time is moved on by the pauses. For a clock that depends
// on the task's state, a reading later than the last look is a guess until another look confirms it.
func (r *Record) startOf(name policy.Clock) (at Time, running bool) {
	seen := r.LastObserved
	switch name {
	case policy.TTL:
		return r.CreatedAt, true
	case policy.Orphaned:
		return r.ParentStop.At, r.ParentStop.At != 0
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

// inAnyState reports whether the clock runs whatever the task's state, so that it needs no look to run out.
func (c *Clock) inAnyState() bool { return c.Name == policy.TTL || c.Name == policy.Orphaned }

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
	start, running := r.startOf(c.Name)
	if !running || c.Stopped {
		return never
	}
	return max(start.Add(c.threshold()), r.RenewedUntil)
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
	if c.inAnyState() {
		return look.At >= r.deadline(c)
	}
	// The agent read its state at some moment during the call, so only a call that
	// began after the deadline proves that the state lasted until then.
	return look.Fault == nil && look.Began >= r.deadlineBefore(c, look) && look.At >= r.deadline(c) // safeguard: successful-look
}

// deadlineBefore returns a clock's deadline as it was before the look. The submitted and
// working clocks move their deadline on by the time that a look leaves uncharged. Without
// this, each look could push the deadline back, and it would never expire.
func (r *Record) deadlineBefore(c *Clock, look Look) Time {
	at := r.deadline(c)
	if at == never || c.Name != policy.Submitted && c.Name != policy.Working {
		return at
	}
	return max(at.Add(-look.uncharged), r.RenewedUntil)
}
