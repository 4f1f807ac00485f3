package task

import (
	"fmt"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Observation is what successful looks have shown. Every time in it is useby's own.
type Observation struct {
	State api.State `json:"state,omitempty"`
	// Digests is nil before the first look, and where the first release made the last one.
	Digests *Digests `json:"parts,omitempty"`
	// LegacyStatus and Artifacts are that release's digests, kept until the next look so
	// that it can still use them after a rollback.
	LegacyStatus    string `json:"st,omitempty"`
	LegacyArtifacts string `json:"art,omitempty"`
	// At is the latest look, and Gap how long after it the next was planned.
	At  Time     `json:"at,omitzero"`
	Gap Duration `json:"gap,omitzero"`
	// Since is the first look of the present stay: in a waiting state, at this question.
	Since Time `json:"from,omitzero"`
	// LastProgress is the latest look that showed progress.
	LastProgress Time         `json:"chg,omitzero"`
	Recent       RecentChange `json:"churn,omitzero"`
	// ArtifactBytes is the largest that the artifacts have been.
	ArtifactBytes int `json:"size,omitempty"`
	// Answered says that the task has moved on under the waiting status that it still has.
	Answered bool `json:"answered,omitempty"`
}

// StateTimes holds the time charged to each state, up to the latest look.
type StateTimes struct {
	Submitted Duration `json:"sub,omitzero"`
	Working   Duration `json:"work,omitzero"`
	InputWait Duration `json:"input,omitzero"`
	AuthWait  Duration `json:"auth,omitzero"`
	// MaxIdle is the longest that a working task went without progress.
	MaxIdle Duration `json:"idle,omitzero"`
}

// Failures is the present run of failed looks.
type Failures struct {
	Error string `json:"error,omitempty"`
	Since Time   `json:"since,omitzero"`
	// NotFound counts the TaskNotFound replies in a row, the first at MissingSince.
	NotFound      int  `json:"missing,omitempty"`
	NotFoundSince Time `json:"missingSince,omitzero"`
	// Escalated says that this run has been escalated.
	Escalated bool `json:"told,omitempty"`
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
	r.Failures = Failures{}
	if r.ContextID == "" && len(look.ContextID) <= maxIdentifier {
		r.ContextID = look.ContextID
	}
	if look.State.Terminal() {
		r.finish(look)
		return look
	}

	// Another process's clock may run behind the one that timed the last look.
	now := max(look.At, r.LastObserved.At)
	before, digests := r.LastObserved, look.Digests
	r.LastObserved = Observation{
		State: look.State, Digests: &digests, At: now, Gap: before.Gap, Since: before.Since, LastProgress: before.LastProgress,
		ArtifactBytes: max(before.ArtifactBytes, look.ArtifactBytes), Answered: before.Answered,
	}
	switch {
	case look.State != before.State:
		r.progress(before.At, now)
		r.beginStay(before, now, false)
	case before.Digests == nil:
		// The first release's digests left parts out, so an answer may have come unseen.
		// A clock that has stopped stays so, as that release would not have cancelled.
		r.LastObserved.LastProgress = now
		if c := r.progressClock(); c != nil && !c.Stopped {
			r.Policy.restart(c.Name, before.At)
		}
		look.forgiven = r.TimeIn.charge(before, now, true)
	default:
		r.LastObserved.Recent = before.churn(look)
		changed := r.LastObserved.Recent.Parts
		// The task may have left the state and come back between the looks. A status with
		// no timestamp cannot show that, so then any change counts.
		mayHaveLeft := changed&statusParts != 0 || changed != 0 && digests[PartTimestamp] == ""
		look.forgiven = r.TimeIn.charge(before, now, mayHaveLeft)
		if changed != 0 {
			r.progress(before.At, now)
		} else if look.State == api.StateWorking {
			r.TimeIn.MaxIdle = max(r.TimeIn.MaxIdle, now.Sub(r.lastActive()))
		}
		if before.newStay(r.LastObserved.Recent) {
			r.beginStay(before, now, changed&statusParts == 0)
		}
		r.escalateNoise(look)
	}
	r.stillRunning(now)
	return look
}

// progress restarts every clock that times a lack of it, for a change between two looks.
func (r *Record) progress(after, now Time) {
	r.LastObserved.LastProgress = now
	r.Policy.restart(policy.Idle, after)
	r.Policy.restart(policy.InputRequired, after)
	r.Policy.restart(policy.AuthRequired, after)
}

// lastActive returns the time of the last progress, or of the last event if that is later.
func (r *Record) lastActive() Time { return max(r.LastObserved.LastProgress, r.LastEventBy) }

// newStay reports whether a change within one state ends a wait: by a new question, or
// by an answer that left the status alone. An agent may then work on under that status,
// and to log each later change as an answered wait would make the advised limits too short.
func (s Observation) newStay(next RecentChange) bool {
	return waiting(s.State) && !next.Noise && (next.Parts&statusParts != 0 || next.Parts != 0 && !s.Answered)
}

func (r *Record) beginStay(before Observation, now Time, answered bool) {
	r.LastObserved.Since, r.LastObserved.Answered = now, answered
	e := Event{Type: api.EventStateChanged, At: now}
	if answered {
		e.Reason = "the task moved on, though its status did not change"
	}
	r.emit(before.ending(e, now))
}

// ending marks e as the event that ends this stay, if there was one.
func (s Observation) ending(e Event, at Time) Event {
	if s.State != "" {
		e.Previous, e.Stayed = s.State, max(at.Sub(s.Since), 0)
	}
	return e
}

// charge adds the time between two looks that saw the same state. If the task may have
// left that state meanwhile, it forgives any time beyond the gap that was planned.
func (s *StateTimes) charge(before Observation, now Time, mayHaveLeft bool) (forgiven Duration) {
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
	t := &r.Failures
	t.Error = fault.Text
	if t.Since == 0 {
		t.Since = now
	}
	if fault.Kind == FaultNotFound {
		if t.NotFound++; t.NotFound == 1 {
			t.NotFoundSince = now
		}
		r.closeIfLost(now)
		return
	}
	if fault.called() {
		t.NotFound, t.NotFoundSince = 0, 0
	}
	switch {
	case t.Escalated, fault.Kind == FaultDenied:
	case fault.Kind == FaultUnconfigured:
		t.Escalated = true
		r.escalate(now, "", fmt.Sprintf(
			"agent %q is no longer in the configuration, so nothing is enforced; put it back or release the task", r.Agent))
	case now.Sub(t.Since) >= patience*r.Policy.LostAfter:
		t.Escalated = true
		r.escalate(now, "", fmt.Sprintf("no look has succeeded for %s: %s", about(now.Sub(t.Since)), fault.Text))
	}
}

// EscalateDenial tells someone, on behalf of all the agent's tasks, that useby's
// credential was rejected. The sweeper picks the one task that does so.
func (r *Record) EscalateDenial(now Time, fault *Fault) {
	r.DenialEscalatedAt = now
	r.escalate(now, "", fmt.Sprintf(
		"useby cannot authenticate to agent %q, so its tasks are not being enforced; this is reported once for all of them: %s", r.Agent, fault.Text))
}

// ClearDenial notes that a call has got through since EscalateDenial.
func (r *Record) ClearDenial() { r.DenialEscalatedAt = 0 }

// about rounds a span for people to read.
func about(s Duration) Duration {
	switch {
	case s >= Hour:
		return s - s%Minute
	case s >= Second:
		return s - s%Second
	}
	return s
}
