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
	// apiTimeout is API Gateway's limit.
	apiTimeout = 29 * time.Second
	// maxSends is how many times a caller sends a request that gets no definite answer.
	maxSends = 3
)

// planCalls plans a task's registration, and other requests at random times.
func (s *simulator) planCalls(t *agentTask, created time.Duration) {
	reg := &t.registration
	t.planned, reg.Policy = true, s.randomPolicy(t)
	if s.chance(.5) {
		reg.CreatedAt = time.Now().Add(created)
	}
	switch limit := s.between(time.Second, 90*time.Second).Truncate(time.Millisecond); {
	case reg.Policy == "durable", s.chance(.7):
		// Only the policy's own limits apply.
	case s.chance(.5):
		reg.TTL = policy.Duration(limit)
	default:
		reg.UsefulBy = time.Now().Add(created + limit)
	}

	at := created + s.latency()
	if s.chance(.15) {
		adoption := api.Registration{Agent: t.Agent, TaskID: reg.TaskID, Tenant: reg.Tenant, Policy: s.randomPolicy(t), Adopt: true}
		s.sendAfter(at, t, oracle.Request{Verb: oracle.Register, Registration: adoption})
		at += s.between(0, time.Minute)
		if t.parent != nil && s.chance(.3) {
			// This sender only continues a task that someone else started.
			s.count(senderContinues)
			reg.CreatedAt, reg.UsefulBy = time.Now().Add(at), time.Time{}
		}
	}
	register := t.registerUnder(t.parent)
	if t.parent != nil && s.chance(.2) {
		// A proxy registers the task first, and only the sender behind it knows the parent.
		s.sendAfter(at, t, t.registerUnder(nil))
		t.parent.proxied = append(t.parent.proxied, t)
		at += pick(s.random, s.latency(), s.faultDelay(), 2*time.Minute)
		register.Registration.Once = true
	}
	if t.parent != nil && s.chance(.1) {
		// A released task can be registered again with another parent, or with none.
		released := at + s.between(0, 30*time.Second)
		s.sendAfter(released, t, oracle.Request{Verb: oracle.Release})
		s.sendAfter(released+s.faultDelay(), t, t.registerUnder(pick(s.random, nil, t, t.parent.parent)))
	}
	s.sendAfter(at, t, register)
	if s.chance(.2) {
		s.sendAfter(at+s.latency(), t, register)
	}
	if s.chance(.05) {
		register.Registration.Agent = "https://elsewhere.example"
		s.sendAfter(at, t, register)
	}
	for range s.IntN(3) {
		s.sendRandomRequest(at+s.between(0, 2*time.Minute), t)
	}
	s.after(at+s.between(0, time.Minute), func() {
		if view, ok := t.View(); ok && view.Phase != api.PhaseClosed && s.inject(itemPurged, "table") {
			s.remove(t)
		}
	})
	s.after(at+s.between(0, time.Minute), func() { s.maybeUpgrade(t) })
}

// maybeRace changes the task, ends its parent or sends a request just when a cancel is about to
// begin, has begun or has been withdrawn. Random timing alone would almost never hit those moments.
func (s *simulator) maybeRace(t *agentTask) {
	for t.racesLeft > 0 && s.chance(s.plan.raceChance) {
		t.racesLeft--
		wait := pick(s.random, 0, 0, s.latency(), s.faultDelay())
		switch {
		case t.parent != nil && s.chance(.3):
			s.after(wait, func() { s.endParent(t.parent) })
		case s.chance(.3):
			s.after(wait, func() { s.changeTask(t) })
		default:
			s.sendRandomRequest(wait, t)
		}
	}
}

// sendRandomRequest has a caller ask for a random change.
func (s *simulator) sendRandomRequest(wait time.Duration, t *agentTask) {
	q := oracle.Request{Verb: pick(s.random,
		oracle.Renew, oracle.Renew, oracle.Renew, oracle.Renew, oracle.Pause, oracle.Pause,
		oracle.Release, oracle.Cancel, oracle.Reapply, oracle.Register, oracle.LookSoon)}
	switch q.Verb {
	case oracle.Renew:
		q.For = s.between(time.Second, pick(s.random, 30*time.Second, 30*time.Second, 200*time.Second)).Truncate(time.Millisecond)
	case oracle.Reapply:
		q.Registration.Policy = s.randomPolicy(t)
	case oracle.Register:
		q = t.registerUnder(t.parent)
	case oracle.Pause:
		if s.chance(.9) {
			s.sendAfter(wait+s.faultDelay(), t, oracle.Request{Verb: oracle.Resume})
		}
	}
	s.sendAfter(wait, t, q)
}

// sendAfter sends a request after a wait, and retries if it gets no definite answer.
func (s *simulator) sendAfter(wait time.Duration, t *agentTask, q oracle.Request) {
	s.send(wait, t, q, 1)
}

func (s *simulator) send(wait time.Duration, t *agentTask, q oracle.Request, sends int) {
	s.unsentRequests++
	s.after(wait, func() {
		s.unsentRequests--
		q.Task, q.Sent = t.Task, time.Now()
		var view api.Task
		pick(s.random, s.servers...).invoke(apiTimeout, func(ctx context.Context, j *job) (err error) {
			if j.request = &q; s.traced {
				j.tracef(j.label, "is asked to %s", describeRequest(t, q))
			}
			view, err = serve(ctx, j.control, t, q)
			return err
		}, func(j *job, err error) {
			if !j.answer(t, view, err) && sends < maxSends {
				s.send(s.between(0, 2*time.Second), t, q, sends+1)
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

// answer gives a caller its reply, and reports whether the reply was definite.
func (j *job) answer(t *agentTask, view api.Task, err error) bool {
	q := j.request
	if err != nil {
		j.tracef(j.label, "answers the %s of %s: %v", q.Verb, t.Name, err)
		if current, _ := t.View(); is[*task.Conflict](err) && q.Verb == oracle.Renew && current.Phase == api.PhaseCanceling {
			j.count("a renewal loses to a cancel")
		}
		if current, _ := t.View(); is[*task.Conflict](err) && q.Verb == oracle.Reapply && current.Phase == api.PhaseCanceling {
			j.count("a reapply loses to a cancel")
		}
		if is[*task.Invalid](err) && q.Registration.Agent != t.Agent && q.Verb == oracle.Register {
			j.count("an unknown agent is refused")
		}
		return is[*task.Conflict](err) || is[*task.Invalid](err) || is[*control.NotFound](err) || errors.Is(err, control.ErrBadToken)
	}

	j.tracef(j.label, "acknowledges the %s of %s", q.Verb, t.Name)
	j.count("acknowledged " + string(q.Verb))
	switch q.Verb {
	case oracle.Pause:
		j.oracle.PauseAcknowledged(q)
	case oracle.Resume:
		// A resume promises the caller nothing that the oracle checks.
	case oracle.LookSoon:
		// A push is acknowledged even if it could not be stored.
		if t.token == "" {
			j.oracle.EventAccepted(q)
		}
	default:
		j.oracle.Acknowledged(q, view)
	}
	if q.Verb == oracle.Renew && !view.UsefulBy.IsZero() && q.Sent.After(view.UsefulBy) {
		j.count("a renewal wins after the deadline")
	}
	if q.Verb == oracle.Register && t.Healthy && j.plan.faultPeriod == 0 {
		j.checkCancelOnTime(t, view.UsefulBy)
	}
	return true
}

// checkCancelOnTime checks that a healthy agent gets its cancel on time, whatever the other
// agents do.
func (s *simulator) checkCancelOnTime(t *agentTask, deadline time.Time) {
	if deadline.IsZero() {
		return
	}
	bound := s.plan.lateness()
	if _, applies := s.oracle.Overdue(t.Task); applies {
		s.count("a healthy agent's deadline is timed")
	}
	s.after(max(time.Until(deadline), 0)+bound, func() {
		if late, applies := s.oracle.Overdue(t.Task); applies && late >= bound {
			s.oracle.Reportf(oracle.AgentsIsolated, "%s had no CancelTask %s after its deadline, and its agent is healthy", t.Name, late)
		}
	})
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// describeRequest describes a request for the trace.
func describeRequest(t *agentTask, q oracle.Request) string {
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
	add(reg.Once, ", once")
	if q.Parent != nil {
		text += ", child of " + q.Parent.Name
	}
	add(!reg.CreatedAt.IsZero(), ", created at %.3f", reg.CreatedAt.Sub(start).Seconds())
	add(reg.TTL != 0, ", ttl %s", reg.TTL)
	add(!reg.UsefulBy.IsZero(), ", useful by %.3f", reg.UsefulBy.Sub(start).Seconds())
	return text
}
