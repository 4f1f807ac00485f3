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
	// For is the length of a Renew.
	For time.Duration

	// resumes is how often the agent had been resumed when this Pause was stored.
	resumes int
}

// pause is the state of one agent's pauses and resumes.
type pause struct {
	ever, acknowledged bool
	resumes            int
}

// CallerWrote records that a request's write was stored, whatever its caller is told.
func (o *Oracle) CallerWrote(q *Request, view api.Task) {
	rec := o.recordOf(view)
	if rec == nil {
		rec = o.newRecord(q, view)
	} else if q.Verb != LookSoon {
		rec.changedByCaller = true
	}
	if q.Verb == Register || q.Verb == Reapply || q.Verb == Cancel {
		// Each of these may reset useby's count of refusals.
		clear(rec.refusals)
	}
	switch q.Verb {
	case Register:
		rec.terms = o.termsOf(q)
	case Reapply:
		rec.terms.Policy = o.Policies[q.Registration.Policy]
	case LookSoon:
		o.EventAccepted(q)
	case Cancel:
		rec.cancelRequested = true
	case Release:
		rec.releaseRequested = true
	}
	o.stored(rec, view)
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
	o.pauses[q.Task.Agent] = p
}

// PauseAcknowledged records that a Pause was answered with success.
func (o *Oracle) PauseAcknowledged(q *Request) {
	p := o.pauses[q.Task.Agent]
	p.acknowledged = p.acknowledged || p.resumes == q.resumes
	o.pauses[q.Task.Agent] = p
}
