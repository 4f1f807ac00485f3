package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
	"github.com/useby/useby/shared/api"
)

// fakeAgents replaces package agent, and the network behind it.
type fakeAgents struct{}

// semaphore limits one process's concurrent calls to one agent.
type semaphore struct {
	inUse int
	// waiting is in order of admission, with urgent callers first.
	waiting []waiter
}

type waiter struct {
	urgent bool
	admit  chan struct{}
}

func (fakeAgents) Open(ctx context.Context, name string, purpose sweep.Purpose) (sweep.Session, error) {
	j := takeTurn(ctx, "open "+name)
	a := j.agents[name]
	switch err := j.check(ctx); {
	case err != nil:
		return nil, err
	case a == nil:
		j.oracle.Reportf(oracle.SecretsKept, "a sweeper set out to call %q, which is not configured", name)
		return nil, failure(task.FaultUnconfigured)
	case j.injectFrom(a.faults, agentRemoved, j.label):
		return nil, failure(task.FaultUnconfigured)
	case j.injectFrom(a.faults, breakerOpen, j.label):
		return nil, withOpenBreaker(j.retryLater(task.FaultSkipped), j.Now())
	}
	if j.semaphores[name] == nil {
		j.semaphores[name] = &semaphore{}
	}
	s := &session{job: j, agent: a, semaphore: j.semaphores[name]}
	if s.semaphore.inUse < j.plan.maxConcurrent {
		s.semaphore.inUse++
		return s, nil
	}
	j.count("a sweeper waits for a slot")
	s.semaphore.wait(purpose.Urgent)
	if err := j.resume(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (sem *semaphore) wait(urgent bool) {
	self, place := waiter{urgent: urgent, admit: make(chan struct{})}, len(sem.waiting)
	for urgent && place > 0 && !sem.waiting[place-1].urgent {
		place--
	}
	sem.waiting = slices.Insert(sem.waiting, place, self)
	<-self.admit
}

func (j *job) retryLater(kind task.FaultKind) *task.Fault {
	f := failure(kind)
	f.NotBefore = task.At(j.Now().Add(j.faultDelay()))
	return f
}

func withOpenBreaker(f *task.Fault, since time.Time) *task.Fault {
	f.Breaker = &task.OpenBreaker{Since: task.At(since)}
	return f
}

// session implements sweep.Session.
type session struct {
	*job
	agent         *agent
	semaphore     *semaphore
	closed        bool
	oracleSession *oracle.Session
}

func (s *session) Timeout() time.Duration { return s.plan.timeout }

func (s *session) Tenant() (string, bool) {
	if !s.cardsRead[s.agent.name] {
		return "", false
	}
	return s.agent.tenant, true
}

func (s *session) PushURL(id string) string {
	if !s.agent.pushes {
		return ""
	}
	return "https://useby.example/" + id
}

// Close does not wait for the turn: a sweeper closes a session straight after a call that had it.
func (s *session) Close() {
	if s.closed {
		return
	}
	if s.closed = true; len(s.semaphore.waiting) == 0 {
		s.semaphore.inUse--
		return
	}
	next := s.semaphore.waiting[0]
	s.semaphore.waiting = s.semaphore.waiting[1:]
	s.after(0, func() { close(next.admit) })
}

func (s *session) GetTask(ctx context.Context, ref sweep.TaskRef) (task.Snapshot, *task.Fault) {
	t := s.begin(ctx, ref)
	s.linkProxied(t)
	return s.callForTask(ctx, "GetTask", t, func() *task.Fault {
		if view, ok := t.View(); ok && view.Deadline != nil && time.Until(view.Deadline.At) < time.Second {
			s.maybeRace(t)
		}
		return nil
	})
}

func (s *session) CancelTask(ctx context.Context, ref sweep.TaskRef, _ api.CancelCause) (task.Snapshot, *task.Fault) {
	t := s.begin(ctx, ref)
	if s.check(ctx) == nil {
		s.tracef(s.label, "sends CancelTask for %s", t.Name)
		s.oracle.CancelSent(s.oracleSession)
	}
	snapshot, failed := s.callForTask(ctx, "CancelTask", t, func() *task.Fault { return s.handleCancel(t, s.oracleSession) })
	s.oracleSession.CancelAnswered(failed == nil || failed.InDoubt || failed.Kind != task.FaultUnreachable && failed.Kind != task.FaultDenied)
	return snapshot, failed
}

func (s *session) SetPush(ctx context.Context, ref sweep.TaskRef, _, _, token string) *task.Fault {
	t := s.begin(ctx, ref)
	s.oracle.AddSecret(token)
	return s.callAgent(ctx, "SetPush", t, func() *task.Fault {
		t.token = token
		return nil
	})
}

// begin waits for the turn, and returns the task that the call is about.
func (s *session) begin(ctx context.Context, ref sweep.TaskRef) *agentTask {
	takeTurn(ctx, ref.TaskID)
	s.maybeCrash()
	t := s.tasks[task.ID(s.agent.name, ref.Tenant, ref.TaskID)]
	if t == nil {
		s.oracle.Reportf(oracle.SecretsKept, "%s was called about %s, which is not its task", s.agent.name, ref.TaskID)
		t = s.addTask(s.agent)
		t.forgotten = true
	}
	if s.oracleSession == nil {
		s.oracleSession = &oracle.Session{Task: t.Task}
		if !s.readFailed {
			s.oracleSession.Invoked = s.began
		}
		s.sessions[t.id] = s.oracleSession
	}
	return t
}

// callForTask makes a call whose reply is the task.
func (s *session) callForTask(ctx context.Context, method string, t *agentTask, act func() *task.Fault) (task.Snapshot, *task.Fault) {
	var (
		snapshot task.Snapshot
		reading  *oracle.Reading
	)
	failed := s.callAgent(ctx, method, t, func() *task.Fault {
		failed := act()
		snapshot, reading = s.snapshot(t), t.Read()
		return failed
	})
	if failed != nil {
		snapshot, reading = task.Snapshot{}, nil
	} else {
		s.tracef(s.label, "%s shows %s %s %q", method, t.Name, snapshot.State, snapshot.Digests)
	}
	s.oracleSession.Replied(reading)
	if snapshot.State.Terminal() {
		s.maybeDelegateLate(t)
	}
	return snapshot, failed
}

// callAgent makes one call within the agent's timeout. act is the agent's handler.
func (s *session) callAgent(ctx context.Context, method string, t *agentTask, act func() *task.Fault) *task.Fault {
	if s.check(ctx) != nil {
		return failure(task.FaultUnreachable)
	}
	deadline := time.Now().Add(s.plan.timeout)
	s.sleep(s.agentLatency())
	failed := s.faultBeforeAgent()
	if failed == nil {
		if method == "CancelTask" {
			t.Cancels++
		}
		failed = s.serve(t, act)
	}
	if failed != nil && failed.Kind == task.FaultTimeout {
		s.sleep(time.Until(deadline))
	} else {
		s.sleep(s.agentLatency())
	}
	if s.resume(ctx) != nil {
		failed = inDoubt(task.FaultUnreachable)
	} else if failed == nil && time.Now().After(deadline) {
		failed = failure(task.FaultTimeout)
	}
	if failed != nil {
		s.tracef(s.label, "%s for %s fails: %s", method, t.Name, failed.Kind)
	}
	return failed
}

func (s *session) agentLatency() time.Duration {
	if s.injectFrom(s.agent.faults, agentSlow, s.label) {
		return s.between(0, s.plan.timeout/2)
	}
	return s.latency()
}

// faultBeforeAgent returns the fault of a request that never reaches the agent's handler.
func (s *session) faultBeforeAgent() *task.Fault {
	s.cardsRead[s.agent.name] = s.cardsRead[s.agent.name] || !s.injectFrom(s.agent.faults, cardDown, s.label)
	switch faults := s.agent.faults; {
	case !s.cardsRead[s.agent.name]:
		return failure(task.FaultUnreachable)
	case s.injectFrom(faults, agentDown, s.label):
		if s.injectFrom(faults, breakerOpen, s.label) {
			return withOpenBreaker(failure(task.FaultUnreachable), s.Now())
		}
		return failure(task.FaultUnreachable)
	case s.injectFrom(faults, agentRetryAfter, s.label):
		return s.retryLater(task.FaultUnreachable)
	case s.injectFrom(faults, agentRejectsAuth, s.label):
		return failure(task.FaultDenied)
	}
	return nil
}

func (s *session) serve(t *agentTask, act func() *task.Fault) *task.Fault {
	faults := s.agent.faults
	t.forgotten = t.forgotten || s.injectFrom(faults, agentForgets, s.label)
	switch {
	case t.forgotten, s.injectFrom(faults, otherReplica, s.label):
		t.NotFounds++
		return failure(task.FaultNotFound)
	case s.injectFrom(faults, agentHangs, s.label):
		return failure(task.FaultTimeout)
	case s.injectFrom(faults, agentErrorReply, s.label):
		return failure(task.FaultErrorReply)
	}
	failed := act()
	if s.injectFrom(faults, agentReplyLost, s.label) {
		return inDoubt(pick(s.random, task.FaultTimeout, task.FaultUnreachable))
	}
	return failed
}
