package task

import "github.com/useby/useby/shared/policy"

// nudgeGap is the least time between two looks that events bring forward.
const nudgeGap = 5 * Second

// LookSoon takes in a relayed or pushed event. It is a sign of life for the idle clock,
// and brings the next look forward; what it says is never believed. Nudge reports
// whether the record must be saved.
func (r *Record) LookSoon(now Time) bool {
	if !r.Open() {
		return false
	}
	// A look may be in flight, and every write would have it thrown away. So the longer
	// it is overdue, the rarer the writes: a flood of events must not keep a slow
	// agent's deadline from ever being enforced.
	ahead := nudgeGap
	if c := r.Policy.clock(policy.Idle); c != nil {
		ahead = min(ahead, c.Limit/4)
	}
	ahead = max(ahead, now.Sub(r.Due))
	if !r.bringForward(now) && now <= r.LastEventBy {
		return false
	}
	r.LastEventBy = max(r.LastEventBy, now.Add(ahead))
	r.Policy.restart(policy.Idle, now)
	return true
}

// bringForward moves the next look for an event, and reports whether it did.
func (r *Record) bringForward(now Time) bool {
	at := max(now, r.EventLookAt.Add(nudgeGap))
	switch {
	case r.Cancel.Lease != 0, r.Cancel.Refusal != "", r.lastAttemptLingers():
		// The agent gets its moment to act on the cancel.
		return false
	case r.Due > now && r.Due <= at:
		// A look that is coming anyway will see the change.
		return false
	case r.Due <= now && r.EventLookAt > r.Due:
		// Any look in flight began after an earlier event's write.
		return false
	}
	r.EventLookAt, r.Due = at, min(r.Due, at)
	return true
}
