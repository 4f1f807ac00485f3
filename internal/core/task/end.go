package task

import (
	"fmt"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	// minNotFound is how many TaskNotFound replies in a row make a task lost. One proves
	// little: the task may not be stored yet, or may live on another replica.
	minNotFound = 3
	// maxSkew is how far an agent's timestamp may be off and still be used as the time of the end.
	maxSkew = 5 * Second
	// openRetention keeps an open task's item far beyond its next look, so that DynamoDB
	// deletes it only if the sweeper has been down this long.
	openRetention = 90 * Day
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
	// Clocks is what the clocks read when the task closed. No rule reads it, and a task that an
	// earlier release closed has none.
	Clocks []Reading `json:"clocks,omitempty"`
}

// ExpiresAt returns when a store may delete the record.
func (r *Record) ExpiresAt() Time {
	if r.Open() {
		return r.Due.Add(openRetention)
	}
	at := max(r.ClosedAt().Add(r.Policy.Retention), r.End.Keep)
	if r.Cascading() {
		return max(at, r.Due.Add(openRetention))
	}
	return at
}

// ClosedAt returns when useby closed the task, or zero if it is open.
func (r *Record) ClosedAt() Time {
	if r.Open() {
		return 0
	}
	return r.Events[len(r.Events)-1].At
}

// finish closes a task that a look found in a terminal state.
func (r *Record) finish(look Look) {
	before := r.LastObserved
	r.LastObserved.State = look.State

	// The end lies between the last look that saw the task running and this one.
	earliest := min(max(before.At, r.CreatedAt), look.At)
	ended, dated := look.At, look.Timestamp >= earliest.Add(-maxSkew) && look.Timestamp <= look.At.Add(maxSkew)
	if dated {
		ended = min(max(look.Timestamp, earliest), look.At)
	}

	closed := before.withStay(Event{At: look.At}, ended)
	switch cause := r.Cancel.Sent.causeOf(look.State); {
	case cause == nil:
		r.close(api.OutcomeFinished, closed, ended)
		// With no timestamp, a task found finished just after its deadline may have been in time.
		r.End.Late = r.UsefulBy != 0 && (dated && ended > r.UsefulBy || before.At > r.UsefulBy)
	case cause.Clock == "":
		closed.Caller, closed.Reason = cause.Caller, cause.Reason
		r.close(api.OutcomeCanceled, closed, ended)
	default:
		closed.Clock, closed.Reason = cause.Clock, cause.Reason
		r.close(api.OutcomeExpired, closed, ended)
		r.End.Limit = cause.Limit
	}
	r.LastObserved.At = look.At
}

func (r *Record) closeIfLost(now Time) {
	if r.Failures.NotFound < minNotFound || now < r.lostAt() {
		return
	}
	r.giveUp(now, api.OutcomeLost, fmt.Sprintf(
		"the agent said %d times over %s that it has no such task; it may have forgotten it, or hide it from useby's credential, which must be able to see the sender's tasks",
		r.Failures.NotFound, rounded(now.Sub(r.Failures.NotFoundSince))))
}

func (r *Record) lostAt() Time { return r.Failures.NotFoundSince.Add(r.Policy.LostAfter) }

// abandonAt returns when useby gives up on a task that shows no change. A cancel
// restarts that wait. A step that is still to come extends it past the step's deadline,
// because the look at that deadline may fail.
func (r *Record) abandonAt() Time {
	at := max(r.RegisteredAt, r.LastObserved.LastProgress, r.Cancel.Began).Add(r.Policy.GiveUpAfter)
	for i := range r.Policy.Clocks {
		if deadline := r.deadline(&r.Policy.Clocks[i]); deadline != never {
			at = max(at, deadline.Add(min(outageFactor*r.Policy.LostAfter, r.Policy.GiveUpAfter)))
		}
	}
	return at
}

func (r *Record) closeIfAbandoned(now Time) bool {
	if now < r.abandonAt() || now < r.RenewedUntil {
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

// Purge closes an open task whose record the store has deleted.
func (r *Record) Purge(now Time) {
	r.giveUp(now, api.OutcomePurged, "its item was deleted from the table while the task was open")
}

// giveUp closes a task whose end nobody saw, and escalates it.
func (r *Record) giveUp(now Time, outcome api.Outcome, reason string) {
	r.escalate(now, troubleGivenUp, "", string(outcome)+": "+reason)
	r.close(outcome, r.LastObserved.withStay(Event{At: now, Reason: reason}, r.LastObserved.At), now)
}

// close ends the record. ended is when the task itself did, or else the time of the event.
func (r *Record) close(outcome api.Outcome, closed Event, ended Time) {
	closed.Type = api.EventClosed
	r.emit(closed)
	r.End = End{Outcome: outcome, At: ended, Alive: r.LastObserved.At, Quiet: max(r.LastObserved.At.Sub(r.lastActive()), 0)}
	r.End.Clocks = r.finalReadings(closed, ended)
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
