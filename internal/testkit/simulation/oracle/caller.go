package oracle

import (
	"time"

	"github.com/useby/useby/shared/api"
)

// Verb is what a caller asks for.
type Verb string

// The verbs.
const (
	Register Verb = "register"
	Renew    Verb = "renew"
	Cancel   Verb = "cancel"
	Release  Verb = "release"
	Reapply  Verb = "reapply"
	LookSoon Verb = "event"
	Pause    Verb = "pause"
	Resume   Verb = "resume"
)

// Request is one call to useby's API, about a task or its agent.
type Request struct {
	Verb Verb
	Task *Task
	Sent time.Time
	// Registration is the body of a Register, and holds the policy of a Reapply.
	Registration api.Registration
	// Parent is the task that the registration names as its parent, if any.
	Parent *Task
	// For is the length of a Renew.
	For time.Duration
	// ReadFailed says that a read failed while useby served the request.
	ReadFailed bool

	// resumes is how often the agent had been resumed when this Pause was stored.
	resumes int
}

// pause is the state of one agent's pauses and resumes.
type pause struct {
	ever, acknowledged bool
	resumes            int
	// stored says that the agent is paused, whatever the caller was told. changed is the last write.
	stored  bool
	changed time.Time
}

// CallerWrote records that a request's write was stored, whatever its caller is told.
func (o *Oracle) CallerWrote(q *Request, view api.Task) {
	rec := o.recordOf(view)
	created := rec == nil
	if created {
		rec = o.newRecord(q, view)
	} else if q.Verb != LookSoon {
		rec.changedByCaller = true
	}
	o.checkOrphanIsNotLate(rec)
	if q.Verb == Register || q.Verb == Reapply || q.Verb == Cancel {
		// Each of these may reset useby's count of refusals.
		clear(rec.refusals)
	}
	switch q.Verb {
	case Register:
		o.registered(rec, q, created, view)
	case Reapply:
		rec.terms.Policy = o.Policies[q.Registration.Policy]
		rec.delayedUntil = latest(rec.delayedUntil, time.Now())
	case Renew:
		rec.delayedUntil = latest(rec.delayedUntil, time.Now().Add(q.For))
	case LookSoon:
		o.EventAccepted(q)
	case Cancel:
		rec.cancelRequested = true
	case Release:
		rec.releaseRequested = true
	}
	o.stored(rec, view)
}

// registered records a registration's write. A repeat can add a parent, and nothing else.
func (o *Oracle) registered(rec *record, q *Request, created bool, view api.Task) {
	if created || rec.adopted && !q.Registration.Adopt {
		rec.terms, rec.adopted = o.termsOf(q), q.Registration.Adopt
	}
	if q.Parent == nil || rec.terms.parent != nil || !created && view.Parent == nil && o.mayOnlyContinue(rec, q) {
		return
	}
	if !created && q.Registration.CreatedAt.Sub(rec.created) > o.Skew {
		o.Reportf(OrphansFollow, "%s got a parent from a sender that only continued it", rec.task.Name)
	}
	rec.terms.parent, rec.linked = q.Parent, time.Now()
	q.Parent.children++
	if !q.ReadFailed {
		o.checkStopIsNoticed(rec, q.Sent, view)
	}
}

// mayOnlyContinue reports whether useby's clocks can show a record as older than a registration
// says that its task is. That sender did not start the task, so its parent does not count.
func (o *Oracle) mayOnlyContinue(rec *record, q *Request) bool {
	return q.Registration.CreatedAt.Add(o.Skew).After(rec.requested)
}

// termsOf returns the terms of a registration. Without a creation time, the earliest that
// useby could choose is when the request was sent.
func (o *Oracle) termsOf(q *Request) terms {
	reg := q.Registration
	t := terms{Policy: o.Policies[reg.Policy], createdAt: reg.CreatedAt, usefulBy: reg.UsefulBy}
	if t.createdAt.IsZero() {
		t.createdAt = q.Sent
	}
	if reg.TTL != 0 {
		t.usefulBy = t.createdAt.Add(time.Duration(reg.TTL))
	}
	return t
}

// Acknowledged records that a request about a task was answered with success.
func (o *Oracle) Acknowledged(q *Request, view api.Task) {
	rec := o.recordOf(view)
	if rec == nil {
		o.Reportf(OneOutcome, "a %s of %s was acknowledged, and its record was never stored", q.Verb, q.Task.Name)
		return
	}
	for _, e := range view.History {
		if rec.events[e.ID] != e {
			o.Reportf(EventsLogged, "a caller was shown a %s event of %s that is not stored", e.Type, q.Task.Name)
		}
	}
	if rec.acknowledged.IsZero() {
		rec.acknowledged = time.Now()
	}
	switch until := q.Sent.Add(q.For); {
	case q.Verb == Renew && until.After(rec.renewedUntil):
		rec.renewedUntil = until
	case q.Verb == Register && q.Parent != nil && !q.Registration.Once && view.Phase != api.PhaseClosed && rec.terms.parent != q.Parent:
		if !o.mayOnlyContinue(rec, q) {
			o.Reportf(OrphansFollow, "%s was acknowledged as a child of %s, and that was not stored", q.Task.Name, q.Parent.Name)
		}
	case q.Verb == Release:
		rec.released = true
	}
}

// EventAccepted records that an event was stored or acknowledged, and so counts as progress.
func (*Oracle) EventAccepted(q *Request) {
	if q.Sent.After(q.Task.lastEvent) {
		q.Task.lastEvent = q.Sent
	}
}

// PauseWrote records that a Pause or a Resume was stored.
func (o *Oracle) PauseWrote(q *Request) {
	p := o.pauses[q.Task.Agent]
	if q.Verb == Resume {
		p.acknowledged = false
		p.resumes++
	}
	p.ever, q.resumes = true, p.resumes
	p.stored, p.changed = q.Verb == Pause, time.Now()
	o.pauses[q.Task.Agent] = p
}

// PauseAcknowledged records that a Pause was answered with success.
func (o *Oracle) PauseAcknowledged(q *Request) {
	p := o.pauses[q.Task.Agent]
	p.acknowledged = p.acknowledged || p.resumes == q.resumes
	o.pauses[q.Task.Agent] = p
}
