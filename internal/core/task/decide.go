package task

// Action is what the sweeper must do once it has saved the record.
type Action int

const (
	// Save means nothing, until the record is due again.
	Save Action = iota
	// CancelForCaller means call CancelTask, then Settle.
	CancelForCaller
	// CancelForClock means the same, provided that the save found the agent not paused.
	CancelForClock
)

// Facts is what a sweep knows beside the record and the look.
type Facts struct {
	// Paused says that the task's agent is paused.
	Paused bool
	// Duplicate is the id of another record of the same task, if this one yields to it.
	Duplicate string
	// DuplicateUnknown says that useby could not find out whether there is such a record.
	DuplicateUnknown bool
	// Lease is how long an attempt to cancel would hold the task.
	Lease Duration
}

// Sweep weighs a look at an open task that is not leased: it takes in what was
// seen, takes every step that is due, and plans the next look.
func (r *Record) Sweep(look Look, facts Facts) Action {
	if r.Cancel.Lease != 0 {
		// The sweeper that held the lease never reported, and may have sent its cancel.
		r.noteSent(true)
		r.Cancel.Lease = 0
	}
	look = r.observe(look)
	if !r.Open() {
		return Save
	}
	// Retries of a cancel end here. A cancel that has yet to begin goes first.
	if r.Cancel.Began != 0 && r.closeIfSilent(look.At) {
		return Save
	}
	if verdict := r.weighCancel(look, r.climb(look, facts.Duplicate), facts); verdict != Save {
		return verdict
	}
	if !r.closeIfSilent(look.At) {
		r.plan(look.At, look.Fault)
	}
	return Save
}
