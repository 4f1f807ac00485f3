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
	Nudge    Verb = "nudge"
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

	// resumes is how many of them the agent had had when this Pause was stored.
	resumes int
}

// pause is what callers have done to one agent.
type pause struct {
	ever, acknowledged bool
	resumes            int
}

// CallerWrote says that a request's write was stored, whatever its caller will hear.
func (o *Oracle) CallerWrote(q *Request, view api.Task) {
	w := o.watchOf(view)
	if w == nil {
		w = o.begin(q, view)
	} else if q.Verb != Nudge {
		w.meddled = true
	}
	if q.Verb == Register || q.Verb == Reapply || q.Verb == Cancel {
		// Each of these may start the count again.
		clear(w.refusals)
	}
	switch q.Verb {
	case Register:
		w.terms = o.promised(q)
	case Reapply:
		w.terms.Policy = o.Policies[q.Registration.Policy]
	case Nudge:
		o.Heard(q)
	case Cancel:
		w.cancelAsked = true
	case Release:
		w.releaseAsked = true
	}
	o.stored(w, view)
}

// promised returns the terms of a registration. Without a time of creation, the
// earliest that useby could choose is when the request was sent.
func (o *Oracle) promised(q *Request) terms {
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

// Acknowledged says that a request about a task was answered with success.
func (o *Oracle) Acknowledged(q *Request, view api.Task) {
	w := o.watchOf(view)
	if w == nil {
		o.Broken(OneOutcome, "a %s of %s was acknowledged, and its record was never stored", q.Verb, q.Task.Name)
		return
	}
	for _, e := range view.History {
		if w.events[e.ID] != e {
			o.Broken(EventsLogged, "a caller was shown a %s event of %s that is not stored", e.Type, q.Task.Name)
		}
	}
	if w.acknowledged.IsZero() {
		w.acknowledged = time.Now()
	}
	switch until := q.Sent.Add(q.For); {
	case q.Verb == Renew && until.After(w.renewedUntil):
		w.renewedUntil = until
	case q.Verb == Release:
		w.released = true
	}
}

// Heard says that an event was stored or acknowledged, and so is a sign of life.
func (*Oracle) Heard(q *Request) {
	if q.Sent.After(q.Task.heard) {
		q.Task.heard = q.Sent
	}
}

// PauseWrote says that a Pause or a Resume was stored.
func (o *Oracle) PauseWrote(q *Request) {
	p := o.pauses[q.Task.Agent]
	if q.Verb == Resume {
		p.acknowledged = false
		p.resumes++
	}
	p.ever, q.resumes = true, p.resumes
	o.pauses[q.Task.Agent] = p
}

// PauseAcknowledged says that a Pause was answered with success.
func (o *Oracle) PauseAcknowledged(q *Request) {
	p := o.pauses[q.Task.Agent]
	p.acknowledged = p.acknowledged || p.resumes == q.resumes
	o.pauses[q.Task.Agent] = p
}
