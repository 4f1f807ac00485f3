package task

import (
	"fmt"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Seen is what successful looks have shown. Every time in it is useby's own.
type Seen struct {
	State api.State `json:"state,omitempty"`
	// Digests is nil before the first look, and where the first release made the last one.
	Digests *Digests `json:"parts,omitempty"`
	// Status and Artifacts are that release's digests, kept until the next look so
	// that it can still use them after a rollback.
	Status    string `json:"st,omitempty"`
	Artifacts string `json:"art,omitempty"`
	// At is the latest look, and Gap how long after it the next was planned.
	At  Time `json:"at,omitzero"`
	Gap Span `json:"gap,omitzero"`
	// Since is the first look of the present stay: in a waiting state, at this question.
	Since Time `json:"from,omitzero"`
	// Changed is the latest look that showed progress.
	Changed Time  `json:"chg,omitzero"`
	Churn   Churn `json:"churn,omitzero"`
	// ArtifactBytes is the largest that the artifacts have been.
	ArtifactBytes int `json:"size,omitempty"`
	// Answered says that the task has moved on under the waiting status that it still has.
	Answered bool `json:"answered,omitempty"`
}

// Spent holds the time charged to each state, up to the latest look.
type Spent struct {
	Submitted Span `json:"sub,omitzero"`
	Working   Span `json:"work,omitzero"`
	InputWait Span `json:"input,omitzero"`
	AuthWait  Span `json:"auth,omitzero"`
	// MaxIdle is the longest that a working task went without progress.
	MaxIdle Span `json:"idle,omitzero"`
}

// Trouble is the present run of failed looks.
type Trouble struct {
	Error string `json:"error,omitempty"`
	Since Time   `json:"since,omitzero"`
	// Missing counts the TaskNotFound replies in a row, the first at MissingSince.
	Missing      int  `json:"missing,omitempty"`
	MissingSince Time `json:"missingSince,omitzero"`
	// Told says that this run has been escalated.
	Told bool `json:"told,omitempty"`
}

// patience is how many times lostAfter an agent may be out of reach before a
// task is escalated for it. An outage is commoner than a lost task.
const patience = 3

func waiting(s api.State) bool { return s == api.StateInputRequired || s == api.StateAuthRequired }

// observe takes in a look. It is the only thing that changes what useby believes.
// It returns the look, marked with the time that it forgave.
func (r *Record) observe(look Look) Look {
	if look.Fault != nil {
		r.noteFault(look.At, look.Fault)
		return look
	}
	r.Trouble = Trouble{}
	if r.ContextID == "" && len(look.ContextID) <= maxIdentifier {
		r.ContextID = look.ContextID
	}
	if look.State.Terminal() {
		r.finish(look)
		return look
	}

	// Another process's clock may run behind the one that timed the last look.
	now := max(look.At, r.Seen.At)
	before, digests := r.Seen, look.Digests
	r.Seen = Seen{
		State: look.State, Digests: &digests, At: now, Gap: before.Gap, Since: before.Since, Changed: before.Changed,
		ArtifactBytes: max(before.ArtifactBytes, look.ArtifactBytes), Answered: before.Answered,
	}
	switch {
	case look.State != before.State:
		r.progress(before.At, now)
		r.beginStay(before, now, false)
	case before.Digests == nil:
		// The first release's digests left parts out, so an answer may have come unseen.
		// A clock that has stopped stays so, as that release would not have cancelled.
		r.Seen.Changed = now
		if c := r.progressClock(); c != nil && !c.Stopped {
			r.Terms.restart(c.Name, before.At)
		}
		look.forgiven = r.Spent.charge(before, now, true)
	default:
		r.Seen.Churn = before.churn(look)
		changed := r.Seen.Churn.Parts
		// The task may have left the state and come back between the looks. A status with
		// no timestamp cannot show that, so then any change counts.
		mayHaveLeft := changed&statusParts != 0 || changed != 0 && digests[PartTimestamp] == ""
		look.forgiven = r.Spent.charge(before, now, mayHaveLeft)
		if changed != 0 {
			r.progress(before.At, now)
		} else if look.State == api.StateWorking {
			r.Spent.MaxIdle = max(r.Spent.MaxIdle, now.Sub(r.lastActive()))
		}
		if before.newStay(r.Seen.Churn) {
			r.beginStay(before, now, changed&statusParts == 0)
		}
		r.escalateNoise(look)
	}
	r.stillRunning(now)
	return look
}

// progress restarts every clock that times a lack of it, for a change between two looks.
func (r *Record) progress(after, now Time) {
	r.Seen.Changed = now
	r.Terms.restart(policy.Idle, after)
	r.Terms.restart(policy.InputRequired, after)
	r.Terms.restart(policy.AuthRequired, after)
}

// lastActive returns the time of the last progress, or of the last event if that is later.
func (r *Record) lastActive() Time { return max(r.Seen.Changed, r.Heard) }

// newStay reports whether a change within one state ends a wait: by a new question, or
// by an answer that left the status alone. An agent may then work on under that status,
// and to log each later change as an answered wait would make the advised limits too short.
func (s Seen) newStay(next Churn) bool {
	return waiting(s.State) && !next.Noise && (next.Parts&statusParts != 0 || next.Parts != 0 && !s.Answered)
}

func (r *Record) beginStay(before Seen, now Time, answered bool) {
	r.Seen.Since, r.Seen.Answered = now, answered
	e := Event{Type: api.EventStateChanged, At: now}
	if answered {
		e.Reason = "the task moved on, though its status did not change"
	}
	r.emit(before.ending(e, now))
}

// ending marks e as the event that ends this stay, if there was one.
func (s Seen) ending(e Event, at Time) Event {
	if s.State != "" {
		e.Previous, e.Stayed = s.State, max(at.Sub(s.Since), 0)
	}
	return e
}

// charge adds the time between two looks that saw the same state. If the task may have
// left that state meanwhile, it forgives any time beyond the gap that was planned.
func (s *Spent) charge(before Seen, now Time, mayHaveLeft bool) (forgiven Span) {
	interval := now.Sub(before.At)
	if mayHaveLeft {
		forgiven = max(interval-before.Gap, 0)
	}
	interval -= forgiven
	switch before.State {
	case api.StateSubmitted:
		s.Submitted += interval
	case api.StateWorking:
		s.Working += interval
	case api.StateInputRequired:
		s.InputWait += interval
	case api.StateAuthRequired:
		s.AuthWait += interval
	}
	return forgiven
}

func (r *Record) noteFault(now Time, fault *Fault) {
	t := &r.Trouble
	t.Error = fault.Text
	if t.Since == 0 {
		t.Since = now
	}
	if fault.Kind == FaultNotFound {
		if t.Missing++; t.Missing == 1 {
			t.MissingSince = now
		}
		r.closeIfLost(now)
		return
	}
	if fault.called() {
		t.Missing, t.MissingSince = 0, 0
	}
	switch {
	case t.Told, fault.Kind == FaultDenied:
	case fault.Kind == FaultUnconfigured:
		t.Told = true
		r.escalate(now, "", fmt.Sprintf(
			"agent %q is no longer in the configuration, so nothing is enforced; put it back or release the task", r.Agent))
	case now.Sub(t.Since) >= patience*r.Terms.LostAfter:
		t.Told = true
		r.escalate(now, "", fmt.Sprintf("no look has succeeded for %s: %s", about(now.Sub(t.Since)), fault.Text))
	}
}

// EscalateDenial tells someone, on behalf of all the agent's tasks, that useby's
// credential was rejected. The sweeper picks the one task that does so.
func (r *Record) EscalateDenial(now Time, fault *Fault) {
	r.DenialTold = now
	r.escalate(now, "", fmt.Sprintf(
		"useby cannot authenticate to agent %q, so its tasks are not being enforced; this is reported once for all of them: %s", r.Agent, fault.Text))
}

// ClearDenial notes that a call has got through since EscalateDenial.
func (r *Record) ClearDenial() { r.DenialTold = 0 }

// about rounds a span for people to read.
func about(s Span) Span {
	switch {
	case s >= Hour:
		return s - s%Minute
	case s >= Second:
		return s - s%Second
	}
	return s
}
