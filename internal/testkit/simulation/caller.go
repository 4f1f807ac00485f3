package simulation

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	// apiTimeout is API Gateway's.
	apiTimeout = 29 * time.Second
	// mostSends is how often a caller sends a request that gets no clear answer.
	mostSends = 3
)

// planCalls plans a task's registration, and what else callers do at no special time.
func (w *world) planCalls(t *agentTask, born time.Duration) {
	reg := &t.registration
	reg.Policy = w.anyPolicy()
	if w.chance(.5) {
		reg.CreatedAt = start.Add(born)
	}
	switch limit := w.between(time.Second, 90*time.Second).Truncate(time.Millisecond); {
	case reg.Policy == "durable", w.chance(.7):
	case w.chance(.5):
		reg.TTL = policy.Duration(limit)
	default:
		reg.UsefulBy = start.Add(born + limit)
	}

	at := born + w.hop()
	if w.chance(.15) {
		adoption := api.Registration{Agent: t.Agent, TaskID: reg.TaskID, Tenant: reg.Tenant, Policy: w.anyPolicy(), Adopt: true}
		w.ask(at, t, oracle.Request{Verb: oracle.Register, Registration: adoption})
		at += w.between(0, time.Minute)
	}
	register := oracle.Request{Verb: oracle.Register, Registration: *reg}
	w.ask(at, t, register)
	if w.chance(.2) {
		w.ask(at+w.hop(), t, register)
	}
	if w.chance(.05) {
		register.Registration.Agent = "https://elsewhere.example"
		w.ask(at, t, register)
	}
	for range w.IntN(3) {
		w.interfere(at+w.between(0, 2*time.Minute), t)
	}
	w.after(at+w.between(0, time.Minute), func() {
		if view, ok := t.Shown(); ok && view.Phase != api.PhaseClosed && w.strikes(itemPurged, "table") {
			w.remove(t)
		}
	})
	w.after(at+w.between(0, time.Minute), func() { w.mayUpgrade(t) })
}

// mayMeddle is called when a cancel is about to begin, has just begun or has just
// been withdrawn. Left to chance, almost nothing else would happen at those moments.
func (w *world) mayMeddle(t *agentTask) {
	for t.meddles > 0 && w.chance(w.plan.meddling) {
		t.meddles--
		wait := pick(w.dice, 0, 0, w.hop(), w.delay())
		if w.chance(.3) {
			w.after(wait, func() { w.move(t) })
		} else {
			w.interfere(wait, t)
		}
	}
}

// interfere has a caller ask for any change.
func (w *world) interfere(wait time.Duration, t *agentTask) {
	q := oracle.Request{Verb: pick(w.dice,
		oracle.Renew, oracle.Renew, oracle.Renew, oracle.Renew, oracle.Pause, oracle.Pause,
		oracle.Release, oracle.Cancel, oracle.Reapply, oracle.Register, oracle.Nudge)}
	switch q.Verb {
	case oracle.Renew:
		q.For = w.between(time.Second, pick(w.dice, 30*time.Second, 30*time.Second, 200*time.Second)).Truncate(time.Millisecond)
	case oracle.Reapply:
		q.Registration.Policy = w.anyPolicy()
	case oracle.Register:
		q.Registration = t.registration
	case oracle.Pause:
		if w.chance(.9) {
			w.ask(wait+w.delay(), t, oracle.Request{Verb: oracle.Resume})
		}
	}
	w.ask(wait, t, q)
}

// ask sends a request after a wait, and again if it gets no clear answer.
func (w *world) ask(wait time.Duration, t *agentTask, q oracle.Request) { w.send(wait, t, q, 1) }

func (w *world) send(wait time.Duration, t *agentTask, q oracle.Request, sends int) {
	w.waiting++
	w.after(wait, func() {
		w.waiting--
		q.Task, q.Sent = t.Task, time.Now()
		var view api.Task
		pick(w.dice, w.servers...).invoke(apiTimeout, func(ctx context.Context, j *job) (err error) {
			if j.request = &q; w.traced {
				j.say(j.who, "is asked to %s", spell(t, q))
			}
			view, err = serve(ctx, j.control, t, q)
			return err
		}, func(j *job, err error) {
			if !j.answer(t, view, err) && sends < mostSends {
				w.send(w.between(0, 2*time.Second), t, q, sends+1)
			}
		})
	})
}

func serve(ctx context.Context, c *control.Control, t *agentTask, q oracle.Request) (api.Task, error) {
	switch q.Verb {
	case oracle.Register:
		result := c.Register(ctx, q.Registration)
		return result.Task, result.Err
	case oracle.Renew:
		return c.Renew(ctx, t.id, api.Renewal{For: policy.Duration(q.For), Reason: "nearly there"})
	case oracle.Cancel:
		return c.Cancel(ctx, t.id, "")
	case oracle.Release:
		return c.Release(ctx, t.id, "")
	case oracle.Reapply:
		return c.Reapply(ctx, t.id, api.Reapplication{Policy: q.Registration.Policy})
	case oracle.Pause, oracle.Resume:
		_, err := c.SetPaused(ctx, t.Agent, q.Verb == oracle.Pause, "")
		return api.Task{}, err
	}
	if t.token != "" {
		return api.Task{}, c.Push(ctx, t.id, t.token)
	}
	return api.Task{}, c.Relay(ctx, t.id, t.registration.TaskID)
}

// answer gives a caller its reply, and reports whether that was a clear one.
func (j *job) answer(t *agentTask, view api.Task, err error) bool {
	q := j.request
	if err != nil {
		j.say(j.who, "answers the %s of %s: %v", q.Verb, t.Name, err)
		if shown, _ := t.Shown(); is[*task.Conflict](err) && q.Verb == oracle.Renew && shown.Phase == api.PhaseCanceling {
			j.reach("a renewal loses to a cancel")
		}
		if shown, _ := t.Shown(); is[*task.Conflict](err) && q.Verb == oracle.Reapply && shown.Phase == api.PhaseCanceling {
			j.reach("a reapply loses to a cancel")
		}
		if is[*task.Invalid](err) && q.Registration.Agent != t.Agent && q.Verb == oracle.Register {
			j.reach("an unknown agent is refused")
		}
		return is[*task.Conflict](err) || is[*task.Invalid](err) || is[*control.NotFound](err) || errors.Is(err, control.ErrBadToken)
	}

	j.say(j.who, "acknowledges the %s of %s", q.Verb, t.Name)
	j.reach("acknowledged " + string(q.Verb))
	switch q.Verb {
	case oracle.Pause:
		j.oracle.PauseAcknowledged(q)
	case oracle.Resume:
	case oracle.Nudge:
		// A push is acknowledged even if it could not be stored.
		if t.token == "" {
			j.oracle.Heard(q)
		}
	default:
		j.oracle.Acknowledged(q, view)
	}
	if q.Verb == oracle.Renew && !view.UsefulBy.IsZero() && q.Sent.After(view.UsefulBy) {
		j.reach("a renewal wins after the deadline")
	}
	if q.Verb == oracle.Register && t.Healthy && j.plan.storm == 0 {
		j.timeCancel(t, view.UsefulBy)
	}
	return true
}

// timeCancel holds useby to a healthy agent's deadline, whatever the others are doing.
func (w *world) timeCancel(t *agentTask, deadline time.Time) {
	if deadline.IsZero() {
		return
	}
	bound := latest
	if w.plan.noQueues {
		bound = latestWithoutQueues
	}
	if _, applies := w.oracle.Overdue(t.Task); applies {
		w.reach("a healthy agent's deadline is timed")
	}
	w.after(max(time.Until(deadline), 0)+bound, func() {
		if late, applies := w.oracle.Overdue(t.Task); applies && late >= bound {
			w.oracle.Broken(oracle.AgentsApart, "%s had no CancelTask %s after its deadline, and its agent is healthy", t.Name, late)
		}
	})
}

// The bounds of guarantee 5, where each trip across the network takes up to 10 ms.
const (
	latest              = 500 * time.Millisecond
	latestWithoutQueues = time.Minute + 3*time.Second
)

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// spell says what a request asks for.
func spell(t *agentTask, q oracle.Request) string {
	text, reg := fmt.Sprintf("%s %s", q.Verb, t.Name), q.Registration
	add := func(given bool, format string, args ...any) {
		if given {
			text += fmt.Sprintf(format, args...)
		}
	}
	add(q.Verb == oracle.Pause || q.Verb == oracle.Resume, "'s agent")
	add(q.For != 0, " for %s", q.For)
	add(reg.Agent != "" && reg.Agent != t.Agent, " at %s", reg.Agent)
	add(reg.Policy != "", " under %s", reg.Policy)
	add(reg.Adopt, ", by adoption")
	add(!reg.CreatedAt.IsZero(), ", created at %.3f", reg.CreatedAt.Sub(start).Seconds())
	add(reg.TTL != 0, ", ttl %s", reg.TTL)
	add(!reg.UsefulBy.IsZero(), ", useful by %.3f", reg.UsefulBy.Sub(start).Seconds())
	return text
}
