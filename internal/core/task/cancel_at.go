package task

import (
	"slices"

	"github.com/useby/useby/shared/policy"
)

// CancelAt returns when a clock will cancel the task if nothing changes, or zero if none
// will. A pause does not move it, because the cancel follows as soon as the pause ends.
func (r *Record) CancelAt() Time {
	at := never
	for i := range r.Policy.Clocks {
		at = min(at, r.cancelTime(&r.Policy.Clocks[i]))
	}
	if at == never {
		return 0
	}
	return at
}

// cancelTime returns when a clock will cancel the task if nothing changes, which may be never.
func (r *Record) cancelTime(c *Clock) Time {
	if r.Policy.Shadow || r.Policy.Durable {
		return never
	}
	return r.walkLadder(c, func(int, Time) {})
}

// walkLadder walks the rest of a clock's ladder as takeStep will if nothing changes. It calls due
// with the index and time of each step that will be taken, and returns the time of the cancel.
func (r *Record) walkLadder(c *Clock, due func(step int, at Time)) (cancel Time) {
	at := r.deadline(c)
	if at == never {
		return never
	}
	// The first look counts as progress.
	progress := r.LastObserved.LastProgress
	if progress == 0 {
		progress = r.Due
	}
	for i := c.StepIndex; i < len(c.Then); i++ {
		// A grant runs from the look that takes its step.
		step, taken := c.Then[i], max(at, r.Due)
		switch {
		case step.Action == policy.Cancel:
			due(i, at)
			return at
		case step.Action == policy.Escalate, taken.Sub(progress) < step.Grant, c.inAnyState() && r.Failures.Since != 0:
			due(i, at)
			at = taken.Add(step.Grant)
		}
	}
	return never
}

// warnedOf returns the time of the cancel that a clock has warned of, which may be never. It
// returns zero if the clock has given no warning.
func (r *Record) warnedOf(c *Clock) Time {
	taken := c.Then[:c.StepIndex]
	if c.Stopped {
		taken = c.Then[:c.StepIndex+1]
	}
	if slices.ContainsFunc(taken, func(s Step) bool { return s.Action == policy.Escalate }) {
		return r.cancelTime(c)
	}
	return c.Warned
}
