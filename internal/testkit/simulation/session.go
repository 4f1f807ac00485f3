package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
)

// agents stands in for package agent, and for the network beyond it.
type agents struct{}

// gate is one process's room for calls to one agent.
type gate struct {
	inside int
	// waiting holds a way to let in each caller, urgent ones first.
	waiting []waiter
}

type waiter struct {
	urgent bool
	admit  chan struct{}
}

func (agents) Open(ctx context.Context, name string, urgent bool) (sweep.Session, error) {
	j := enter(ctx, "open "+name)
	a := j.agents[name]
	switch err := j.check(ctx); {
	case err != nil:
		return nil, err
	case a == nil:
		j.oracle.Broken(oracle.SecretsKept, "a sweeper set out to call %q, which is not configured", name)
		return nil, failure(task.FaultUnconfigured)
	case j.roll(a.faults, agentRemoved, j.who):
		return nil, failure(task.FaultUnconfigured)
	case j.roll(a.faults, breakerOpen, j.who):
		return nil, j.comeBackLater(task.FaultSkipped)
	}
	if j.gates[name] == nil {
		j.gates[name] = &gate{}
	}
	l := &line{job: j, agent: a, gate: j.gates[name]}
	if l.gate.inside < j.plan.room {
		l.gate.inside++
		return l, nil
	}
	j.reach("a sweeper waits for room")
	l.gate.wait(urgent)
	if err := j.resume(ctx); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (g *gate) wait(urgent bool) {
	me, place := waiter{urgent: urgent, admit: make(chan struct{})}, len(g.waiting)
	for urgent && place > 0 && !g.waiting[place-1].urgent {
		place--
	}
	g.waiting = slices.Insert(g.waiting, place, me)
	<-me.admit
}

func (j *job) comeBackLater(kind task.FaultKind) *task.Fault {
	f := failure(kind)
	f.NotBefore = task.At(j.Now().Add(j.delay()))
	return f
}

// line is a sweep.Session.
type line struct {
	*job
	agent  *agent
	gate   *gate
	closed bool
	visit  *oracle.Visit
}

func (l *line) Timeout() time.Duration { return l.plan.timeout }

func (l *line) Tenant() (string, bool) {
	if !l.cards[l.agent.name] {
		return "", false
	}
	return l.agent.tenant, true
}

func (l *line) PushURL(id string) string {
	if !l.agent.pushes {
		return ""
	}
	return "https://useby.example/" + id
}

// Close needs no turn of its own: a sweeper closes a line straight after an effect.
func (l *line) Close() {
	if l.closed {
		return
	}
	if l.closed = true; len(l.gate.waiting) == 0 {
		l.gate.inside--
		return
	}
	next := l.gate.waiting[0]
	l.gate.waiting = l.gate.waiting[1:]
	l.after(0, func() { close(next.admit) })
}

func (l *line) GetTask(ctx context.Context, ref sweep.TaskRef) (task.Snapshot, *task.Fault) {
	t := l.begin(ctx, ref)
	return l.describe(ctx, "GetTask", t, func() *task.Fault {
		if view, ok := t.Shown(); ok && view.Deadline != nil && time.Until(view.Deadline.At) < time.Second {
			l.mayMeddle(t)
		}
		return nil
	})
}

func (l *line) CancelTask(ctx context.Context, ref sweep.TaskRef, _ sweep.CancelReason) (task.Snapshot, *task.Fault) {
	t := l.begin(ctx, ref)
	if l.check(ctx) == nil {
		l.say(l.who, "sends CancelTask for %s", t.Name)
		l.oracle.CancelSent(l.visit)
	}
	sight, failed := l.describe(ctx, "CancelTask", t, func() *task.Fault { return l.takeCancel(t, l.visit) })
	l.visit.CancelAnswered(failed == nil || failed.InDoubt || failed.Kind != task.FaultUnreachable && failed.Kind != task.FaultDenied)
	return sight, failed
}

func (l *line) SetPush(ctx context.Context, ref sweep.TaskRef, _, _, token string) *task.Fault {
	t := l.begin(ctx, ref)
	l.oracle.Secret(token)
	return l.exchange(ctx, "SetPush", t, func() *task.Fault {
		t.token = token
		return nil
	})
}

// begin takes the turn for a call, and returns the task that it is about.
func (l *line) begin(ctx context.Context, ref sweep.TaskRef) *agentTask {
	enter(ctx, ref.TaskID)
	l.mayCrash()
	t := l.tasks[task.ID(l.agent.name, ref.Tenant, ref.TaskID)]
	if t == nil {
		l.oracle.Broken(oracle.SecretsKept, "%s was called about %s, which is not its task", l.agent.name, ref.TaskID)
		t = l.addTask(l.agent)
		t.forgotten = true
	}
	if l.visit == nil {
		l.visit = &oracle.Visit{Task: t.Task}
		l.visits[t.id] = l.visit
	}
	return t
}

// describe makes a call whose reply is the task.
func (l *line) describe(ctx context.Context, method string, t *agentTask, act func() *task.Fault) (task.Snapshot, *task.Fault) {
	var (
		sight   task.Snapshot
		reading *oracle.Reading
	)
	failed := l.exchange(ctx, method, t, func() *task.Fault {
		failed := act()
		sight, reading = l.sight(t), t.Read()
		return failed
	})
	if failed != nil {
		sight, reading = task.Snapshot{}, nil
	} else {
		l.say(l.who, "%s shows %s %s %q", method, t.Name, sight.State, sight.Digests)
	}
	l.visit.Replied(reading)
	return sight, failed
}

// exchange makes one call within the agent's timeout. act is the agent's part.
func (l *line) exchange(ctx context.Context, method string, t *agentTask, act func() *task.Fault) *task.Fault {
	if l.check(ctx) != nil {
		return failure(task.FaultUnreachable)
	}
	deadline := time.Now().Add(l.plan.timeout)
	l.sleep(l.leg())
	failed := l.turnAway()
	if failed == nil {
		if method == "CancelTask" {
			t.Cancels++
		}
		failed = l.serve(t, act)
	}
	if failed != nil && failed.Kind == task.FaultTimeout {
		l.sleep(time.Until(deadline))
	} else {
		l.sleep(l.leg())
	}
	if l.resume(ctx) != nil {
		failed = inDoubt(task.FaultUnreachable)
	} else if failed == nil && time.Now().After(deadline) {
		failed = failure(task.FaultTimeout)
	}
	if failed != nil {
		l.say(l.who, "%s for %s fails: %s", method, t.Name, failed.Kind)
	}
	return failed
}

func (l *line) leg() time.Duration {
	if l.roll(l.agent.faults, agentSlow, l.who) {
		return l.between(0, l.plan.timeout/2)
	}
	return l.hop()
}

// turnAway returns the fault of a request that does not get to the agent itself.
func (l *line) turnAway() *task.Fault {
	l.cards[l.agent.name] = l.cards[l.agent.name] || !l.roll(l.agent.faults, cardDown, l.who)
	switch faults := l.agent.faults; {
	case !l.cards[l.agent.name], l.roll(faults, agentDown, l.who):
		return failure(task.FaultUnreachable)
	case l.roll(faults, agentBusy, l.who):
		return l.comeBackLater(task.FaultUnreachable)
	case l.roll(faults, agentDenies, l.who):
		return failure(task.FaultDenied)
	}
	return nil
}

func (l *line) serve(t *agentTask, act func() *task.Fault) *task.Fault {
	faults := l.agent.faults
	t.forgotten = t.forgotten || l.roll(faults, agentForgets, l.who)
	switch {
	case t.forgotten, l.roll(faults, otherReplica, l.who):
		t.Denials++
		return failure(task.FaultNotFound)
	case l.roll(faults, agentHangs, l.who):
		return failure(task.FaultTimeout)
	case l.roll(faults, agentErrs, l.who):
		return failure(task.FaultErrorReply)
	}
	failed := act()
	if l.roll(faults, agentReplyLost, l.who) {
		return inDoubt(pick(l.dice, task.FaultTimeout, task.FaultUnreachable))
	}
	return failed
}
