package task

import "github.com/useby/useby/shared/policy"

// Action is what the sweeper must do with the record that Decide returns.
type Action int

const (
	// Save means save the record. Nothing more happens until it is due again.
	Save Action = iota
	// SendCancel means commit the record, call CancelTask, and Settle the result.
	SendCancel
)

// Facts is what a sweep knows besides the record and the look.
type Facts struct {
	// Paused says that the task's agent is paused.
	Paused bool
	// Duplicate is the id of another record of the same task, if this one defers to it.
	Duplicate string
	// DuplicateUnknown says that useby could not find out whether there is such a record.
	DuplicateUnknown bool
	// Lease is how long an attempt to cancel would hold the task.
	Lease Duration
}

// Decide returns what an open task that is not leased becomes after a look, and what to
// do about it. It does not change r.
func Decide(r *Record, look Look, facts Facts) (next *Record, action Action) {
	next = r.Clone()
	if next.Cancel.Lease != 0 {
		// The sweeper that held the lease never reported, and may have sent its cancel.
		next.noteSent(true) // safeguard: crashed-sweeper
		next.Cancel.Lease = 0
	}
	look = next.observe(look)
	if !next.Open() {
		return next, Save
	}
	// A cancel that keeps failing is given up here. One that has not begun is tried first.
	if next.Cancel.Began != 0 && next.closeIfAbandoned(look.At) {
		return next, Save
	}
	expired := next.takeDueSteps(look, facts.Duplicate)
	if next.decideCancel(look, expired, facts) {
		return next, SendCancel
	}
	if !next.closeIfAbandoned(look.At) {
		next.planNextLook(look.At, look.Fault)
	}
	return next, Save
}

// NeedsPauseCheck reports whether Decide needs Facts.Paused even if it begins no
// attempt. An attempt's own commit checks for a pause.
func (r *Record) NeedsPauseCheck() bool {
	return r.Cancel.Held || r.Cancel.Began != 0 && r.Cancel.Requested == nil
}

// NeedsDuplicateCheck reports whether Decide needs Facts.Duplicate for this look: a
// clock has expired, and its next step is to cancel or to renew.
func (r *Record) NeedsDuplicateCheck(look Look) bool {
	if r.Cancel.Requested != nil || r.Policy.Shadow || !look.Fault.called() {
		return false
	}
	after := r.Clone()
	look = after.observe(look)
	for i := range after.Policy.Clocks {
		// A renew step that is not earned falls through to the next step, which may cancel.
		if c := &after.Policy.Clocks[i]; c.NextStep().Action != policy.Escalate && after.expired(c, look) {
			return true
		}
	}
	return false
}
