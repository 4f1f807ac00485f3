package task

import "github.com/useby/useby/shared/policy"

// minEventLookGap is the least time between two looks that events bring forward.
const minEventLookGap = 5 * Second

// LookSoon records a relayed or pushed event. The event counts as progress for the idle
// clock and brings the next look forward, but its content is never used. LookSoon reports
// whether the record must be saved.
func (r *Record) LookSoon(now Time) bool {
	if !r.Open() {
		return false
	}
	// A write makes a sweeper discard the look that it has in flight. So the longer a look
	// is overdue, the less often events are written. Otherwise a flood of events could
	// stop a slow agent's deadline from ever being enforced.
	ahead := minEventLookGap
	if c := r.Policy.clock(policy.Idle); c != nil {
		ahead = min(ahead, c.Limit/4)
	}
	ahead = max(ahead, now.Sub(r.Due))
	if !r.bringForward(now) && now <= r.LastEventBy { // safeguard: event-write-skipped
		return false
	}
	r.LastEventBy = max(r.LastEventBy, now.Add(ahead)) // safeguard: event-time-ahead
	r.Policy.restart(policy.Idle, now)
	return true
}

// bringForward moves the next look for an event, and reports whether it did.
func (r *Record) bringForward(now Time) bool {
	at := max(now, r.EventLookAt.Add(minEventLookGap))
	switch {
	case r.Cancel.Lease != 0, r.Cancel.Refusal != "", r.lastAttemptUnresolved():
		// The agent needs time to act on the cancel.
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
