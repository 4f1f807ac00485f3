package task

import "github.com/useby/useby/shared/api"

// lateCancelWindow is how long after a cancel is withdrawn the agent may still act on it.
const lateCancelWindow = 10 * Minute

// Sent records the cancels that were sent, which decides whether useby caused the task's
// end. Clones of a record share it, so it is replaced and never changed.
type Sent struct {
	// Cause is that of the latest CancelTask that may have reached the agent; nil if none has.
	Cause *Cause `json:"cause,omitempty"`
	// Running says that a look saw the task running just before a CancelTask of the
	// cancel that is under way, or that was given up since the last look.
	Running bool `json:"running,omitempty"`
	// Pending says that the agent did not turn every request down, so it may yet act.
	Pending bool `json:"pending,omitempty"`
	// ExpiresAt is when a cancel that was withdrawn stops counting.
	ExpiresAt Time `json:"lapses,omitzero"`
}

// noteSent records that the latest attempt's CancelTask may have reached the agent.
// It is called before any later look is observed.
func (r *Record) noteSent(pending bool) {
	was := r.Cancel.Sent
	r.Cancel.Sent = &Sent{Cause: r.Cancel.Last, Running: was.Running || r.Failures.Since == 0, Pending: was.Pending || pending}
}

// lastAttemptUnresolved reports whether useby has given up a cancel, and has not yet
// seen the task running after the last attempt.
func (r *Record) lastAttemptUnresolved() bool {
	return r.Cancel.Began == 0 && r.Cancel.Sent != nil && r.Cancel.Sent.Running
}

// resolveLastAttempt stops a cancel that was given up from being taken as the cause of
// a later failure.
func (r *Record) resolveLastAttempt() {
	if r.lastAttemptUnresolved() {
		r.Cancel.Sent = &Sent{Cause: r.Cancel.Sent.Cause, Pending: r.Cancel.Sent.Pending}
	}
}

// withdrawn returns what still counts once a cancel has lost its cause.
func (s *Sent) withdrawn(now Time) *Sent {
	switch {
	case !s.Pending:
		return &Sent{}
	case s.ExpiresAt != 0:
		return s
	}
	return &Sent{Cause: s.Cause, Pending: true, ExpiresAt: now.Add(lateCancelWindow)}
}

// expiry returns when a look that shows the task running ends what was sent, or zero.
func (s *Sent) expiry() Time {
	if s == nil {
		return 0
	}
	return s.ExpiresAt
}

// causeOf returns the cancel that ended a task in this state, or nil if none did.
// Some agents kill the work and then call the task failed.
func (s *Sent) causeOf(state api.State) *Cause {
	if s != nil && (state == api.StateCanceled || state == api.StateFailed && s.Running) { // safeguard: failed-under-cancel
		return s.Cause
	}
	return nil
}
