package task

import (
	"fmt"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	// missingToBeLost is how many TaskNotFound replies in a row it takes. One proves
	// little: the task may not be stored yet, or may live on another replica.
	missingToBeLost = 3
	// skew is how far an agent's timestamp may stray and still date a finish.
	skew = 5 * Second
	// openFor keeps an open task's item far beyond its next look, so that only a
	// sweeper that has been down this long lets DynamoDB purge it.
	openFor = 90 * Day
)

// End is how a closed task ended. Its reason, clock and time are in the last event.
type End struct {
	Outcome api.Outcome `json:"outcome"`
	// At is when the task ended, or else when useby stopped watching.
	At   Time `json:"at"`
	Late bool `json:"late,omitempty"`
	// Sent says whether a CancelTask may have reached the agent. It is nil if no
	// attempt began.
	Sent *bool `json:"sent,omitempty"`
	// Limit is that of the clock that expired, or else of the ttl clock.
	Limit Duration `json:"limit,omitzero"`
	// Alive is the last look that saw the task running, and Quiet how long it had
	// then shown no progress.
	Alive Time     `json:"alive,omitzero"`
	Quiet Duration `json:"quiet,omitzero"`
	// Keep is a time until which the record is kept, whatever its retention.
	Keep Time `json:"keep,omitzero"`
}

// ExpiresAt returns when a store may delete the record.
func (r *Record) ExpiresAt() Time {
	if r.Open() {
		return r.Due.Add(openFor)
	}
	return max(r.Events[len(r.Events)-1].At.Add(r.Policy.Retention), r.End.Keep)
}

// finish closes a task that a look found in a terminal state.
func (r *Record) finish(look Look) {
	before := r.LastObserved
	r.LastObserved.State = look.State

	// The end lies between the last sight of the task running and this look.
	earliest := min(max(before.At, r.CreatedAt), look.At)
	ended, dated := look.At, look.Timestamp >= earliest.Add(-skew) && look.Timestamp <= look.At.Add(skew)
	if dated {
		ended = min(max(look.Timestamp, earliest), look.At)
	}

	closed := before.ending(Event{At: look.At}, ended)
	switch cause := r.Cancel.Sent.causeOf(look.State); {
	case cause == nil:
		r.close(api.OutcomeFinished, closed)
		// Undated, a task found finished just after its deadline may have been in time.
		r.End.Late = r.UsefulBy != 0 && (dated && ended > r.UsefulBy || before.At > r.UsefulBy)
	case cause.Clock == "":
		closed.Caller, closed.Reason = cause.Caller, cause.Reason
		r.close(api.OutcomeCanceled, closed)
	default:
		closed.Clock, closed.Reason = cause.Clock, cause.Reason
		r.close(api.OutcomeExpired, closed)
		r.End.Limit = cause.Limit
	}
	r.End.At, r.LastObserved.At = ended, look.At
}

func (r *Record) closeIfLost(now Time) {
	if r.Failures.NotFound < missingToBeLost || now < r.lostAt() {
		return
	}
	r.giveUp(now, api.OutcomeLost, fmt.Sprintf(
		"the agent said %d times over %s that it has no such task; it may have forgotten it, or hide it from useby's credential, which must be able to see the sender's tasks",
		r.Failures.NotFound, about(now.Sub(r.Failures.NotFoundSince))))
}

func (r *Record) lostAt() Time { return r.Failures.NotFoundSince.Add(r.Policy.LostAfter) }

// silentAt returns when the task will have been silent long enough to give up on.
// A cancel gets as long again to succeed, and a step that is still to be taken gets
// more than the one look at its deadline, which may fail.
func (r *Record) silentAt() Time {
	at := max(r.RegisteredAt, r.LastObserved.LastProgress, r.Cancel.Began).Add(r.Policy.GiveUpAfter)
	for i := range r.Policy.Clocks {
		if deadline := r.deadline(&r.Policy.Clocks[i]); deadline != never {
			at = max(at, deadline.Add(min(patience*r.Policy.LostAfter, r.Policy.GiveUpAfter)))
		}
	}
	return at
}

func (r *Record) closeIfSilent(now Time) bool {
	if now < r.silentAt() || now < r.RenewedUntil {
		return false
	}
	reason := fmt.Sprintf("showed no change for %s, and no step is left to take", r.Policy.GiveUpAfter)
	if r.Failures.Error != "" {
		reason = fmt.Sprintf("showed no change for %s; the last call failed: %s", r.Policy.GiveUpAfter, r.Failures.Error)
	} else if r.Cancel.Held {
		reason = fmt.Sprintf("showed no change for %s, and its agent is still paused", r.Policy.GiveUpAfter)
	}
	r.giveUp(now, api.OutcomeAbandoned, reason)
	return true
}

func (r *Record) Purge(now Time) {
	r.giveUp(now, api.OutcomePurged, "its item was deleted from the table while the task was open")
}

// giveUp closes a task whose end nobody saw, and tells someone.
func (r *Record) giveUp(now Time, outcome api.Outcome, reason string) {
	r.escalate(now, "", string(outcome)+": "+reason)
	r.close(outcome, r.LastObserved.ending(Event{At: now, Reason: reason}, r.LastObserved.At))
}

func (r *Record) close(outcome api.Outcome, closed Event) {
	closed.Type = api.EventClosed
	r.emit(closed)
	r.End = End{Outcome: outcome, At: closed.At, Alive: r.LastObserved.At, Quiet: max(r.LastObserved.At.Sub(r.lastActive()), 0)}
	if r.Counts.CancelAttempts > 0 {
		r.End.Sent = new(r.Cancel.Lease != 0 || r.Cancel.Sent.Cause != nil || r.Counts.Refusals > 0)
	}
	if c := r.Policy.clock(policy.TTL); c != nil {
		r.End.Limit = max(c.Limit, 0)
	}
	if r.Adopted {
		r.ExtendRetention(closed.At)
	}
	// What only served to plan looks is dropped, to keep the item within a kilobyte.
	r.Due, r.EventLookAt, r.LastEventBy = 0, 0, 0
	r.Headers = nil
	r.Cancel = Cancel{Lag: r.Cancel.Lag}
	r.Failures = Failures{Error: r.Failures.Error}
	r.LastObserved = Observation{State: r.LastObserved.State, At: r.LastObserved.At}
	r.Policy = Policy{Name: r.Policy.Name, Revision: r.Policy.Revision, Shadow: r.Policy.Shadow, Retention: r.Policy.Retention}
}
