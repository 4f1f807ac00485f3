package task

import (
	"fmt"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// mostRefusals is how often an agent is asked before useby takes no for an answer.
const mostRefusals = 3

// Cancel is where the task stands with being cancelled.
type Cancel struct {
	// Began is when the cancel that is under way began; zero if none is.
	Began Time `json:"began,omitzero"`
	// Requested is the cause of that cancel, if a caller asked for it.
	Requested *Cause `json:"req,omitempty"`
	// Refusals counts the agent's refusals of that cancel.
	Refusals int `json:"refusals,omitempty"`
	// Refusal is a first refusal, which is escalated if the next look shows the task
	// still running. Many agents end a task a moment after they reply.
	Refusal string `json:"refusal,omitempty"`
	// Lease is when the attempt in flight will certainly be over.
	Lease Time `json:"lease,omitzero"`
	// Held says that a clock wants to cancel and the agent's pause prevents it.
	Held bool `json:"held,omitempty"`
	// Escalated says that this cancel has been escalated for not getting through.
	Escalated bool `json:"told,omitempty"`

	// Last is the cause of the latest attempt.
	Last *Cause `json:"last,omitempty"`
	// Sent is nil until the first attempt. It outlives its cancel, because an agent
	// may honour a request long after it seemed to refuse.
	Sent *Sent `json:"sent,omitempty"`
	// Lag is the time from the deadline to the first attempt.
	Lag Duration `json:"lag,omitzero"`
}

// Cause is why a task is being cancelled: a clock, or else a caller.
type Cause struct {
	Clock  policy.Clock `json:"c,omitempty"`
	Limit  Duration     `json:"l,omitzero"`
	Caller string       `json:"by,omitempty"`
	Reason string       `json:"r,omitempty"`
}

// Leased reports whether an attempt may still be in flight, so that nobody else
// may look, retry or withdraw.
func (r *Record) Leased(now Time) bool { return now < r.Cancel.Lease }

// WaitsOnPause reports whether the agent's pause bears on the next sweep even if
// that sweep begins no attempt.
func (r *Record) WaitsOnPause() bool {
	return r.Cancel.Held || r.Cancel.Began != 0 && r.Cancel.Requested == nil
}

// weighCancel decides what becomes of cancelling after a look. wanted is the
// clock that the look entitles to cancel, if any.
func (r *Record) weighCancel(look Look, wanted *Clock, facts Facts) Action {
	now := look.At
	if r.Cancel.Requested != nil {
		if !look.Fault.called() {
			return Save
		}
		r.attempt(now, *r.Cancel.Requested, r.Cancel.Began, facts.Lease)
		return CancelForCaller
	}

	// A failed look neither confirms nor removes a cause that rests on the state.
	standing := wanted != nil || look.Fault != nil && r.cancelOverdue(now)
	switch {
	case !standing:
		r.withdraw(now, "no clock is over its limit any more")
		r.Cancel.Held = false
	case facts.Paused:
		r.withdraw(now, "the agent is paused")
		if !r.Cancel.Held && wanted != nil {
			r.Cancel.Held = true
			r.emit(Event{Type: api.EventCancelHeld, At: now, Clock: wanted.Name, Reason: r.overrun(wanted) + ", but the agent is paused"})
		}
	case wanted != nil && look.Fault.called() && !facts.DuplicateUnknown:
		cause := Cause{Clock: wanted.Name, Limit: max(wanted.Limit, 0), Reason: r.overrun(wanted)}
		if r.Cancel.Began == 0 {
			r.Cancel.Began = now
			r.emit(Event{Type: api.EventCancelRequested, At: now, Clock: cause.Clock, Reason: cause.Reason})
		}
		if wanted.Refusals > 0 {
			wanted.LastAttemptAt = now
		}
		r.attempt(now, cause, max(r.deadlineBefore(wanted, look), r.RegisteredAt), facts.Lease)
		return CancelForClock
	default:
		r.Cancel.Held = false
	}
	return Save
}

// cancelOverdue reports whether a clock would cancel now if a look confirmed it.
func (r *Record) cancelOverdue(now Time) bool {
	for i := range r.Policy.Clocks {
		if c := &r.Policy.Clocks[i]; c.NextStep().Action == policy.Cancel && r.deadline(c) <= now {
			return true
		}
	}
	return false
}

func (r *Record) attempt(now Time, cause Cause, deadline Time, lease Duration) {
	if r.Counts.CancelAttempts++; r.Counts.CancelAttempts == 1 {
		r.Cancel.Lag, r.Cancel.Sent = max(now.Sub(deadline), 0), &Sent{}
	}
	r.Cancel.Last, r.Cancel.Lease, r.Cancel.Held = &cause, now.Add(lease), false
	r.Due = r.Cancel.Lease
}

func (r *Record) withdraw(now Time, reason string) {
	if r.Cancel.Began == 0 {
		return
	}
	r.emit(Event{Type: api.EventCancelWithdrawn, At: now, Clock: r.Cancel.Last.Clock, Reason: reason})
	r.stopCanceling(r.Cancel.Sent.withdrawn(now))
}

// stopCanceling ends the cancel under way. sent is what still counts of it.
func (r *Record) stopCanceling(sent *Sent) {
	r.Cancel = Cancel{Refusal: r.Cancel.Refusal, Last: r.Cancel.Last, Sent: sent, Lag: r.Cancel.Lag}
}

// inFlightConflict refuses a change that is meant to save the task, once a sweeper has
// committed a clock's cancel and may be sending it.
func (r *Record) inFlightConflict(now Time) error {
	if !r.Leased(now) || r.Cancel.Last.Clock == "" {
		return nil
	}
	return &Conflict{Text: fmt.Sprintf(
		"too late: the %s clock's cancel is being sent; if the task is still open in %s, try again", r.Cancel.Last.Clock, about(r.Cancel.Lease.Sub(now)+Second))}
}
