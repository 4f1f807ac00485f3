package simulation

import (
	"fmt"
	"strconv"
	"time"

	"github.com/useby/useby/internal/simulation/oracle"
	"github.com/useby/useby/internal/task"
	"github.com/useby/useby/shared/api"
)

// agent is an A2A agent. Its faults never end.
type agent struct {
	name   string
	faults odds
	pushes bool
	// terse says that its statuses have no timestamp or message.
	terse bool
}

// agentTask is a task at its agent.
type agentTask struct {
	*oracle.Task
	agent *agent
	// id is useby's.
	id        string
	forgotten bool
	// token is the one that useby gave for pushes, if it has.
	token string
	// registration is what its sender asks of useby.
	registration api.Registration
	// meddles is how many more times it can be interfered with at the worst moment.
	meddles int
}

func (w *world) addTask(a *agent) *agentTask {
	name := fmt.Sprintf("%s-%d", a.name, len(w.tasks)+1)
	t := &agentTask{Task: &oracle.Task{Name: name, Agent: a.name, Healthy: a.faults == nil}, agent: a, id: task.ID(a.name, "", name), meddles: 5}
	t.registration = api.Registration{Agent: a.name, TaskID: name, Policy: "quote"}
	w.tasks[t.id] = t
	return t
}

// newTask plans a task's life at its agent, and what its sender does about it.
func (w *world) newTask(a *agent) {
	t, born := w.addTask(a), w.between(0, 40*time.Second)
	w.planCalls(t, born)
	w.after(born, func() {
		w.become(t, pick(w.dice, api.StateSubmitted, api.StateWorking, api.StateWorking, api.StateInputRequired))
		w.live(t, w.IntN(7))
	})
}

// newCrowdTask plans a task that works until its ttl, and that nobody interferes with.
func (w *world) newCrowdTask(a *agent, ttl time.Duration) {
	t := w.addTask(a)
	t.registration.UsefulBy = start.Add(ttl)
	w.become(t, api.StateWorking)
	w.ask(0, t, oracle.Request{Verb: oracle.Register, Registration: t.registration})
}

// live takes a task through some more changes, after which it falls silent.
func (w *world) live(t *agentTask, changes int) {
	if changes == 0 {
		return
	}
	w.after(w.between(0, pick(w.dice, 5*time.Second, 25*time.Second, time.Minute)), func() {
		w.move(t)
		w.live(t, changes-1)
	})
}

// move makes one change to a task: progress, a question, an answer or an end.
func (w *world) move(t *agentTask) {
	face, _ := t.Face()
	switch {
	case !t.Running():
	case w.chance(.1):
		w.become(t, pick(w.dice, api.StateCompleted, api.StateCompleted, api.StateFailed, api.StateRejected, api.StateCanceled))
	case face.State != api.StateSubmitted && w.chance(.3):
		face.Artifacts++
		w.show(t, face)
	default:
		w.become(t, pick(w.dice, api.StateWorking, api.StateWorking, api.StateWorking, api.StateInputRequired, api.StateAuthRequired))
	}
}

func (w *world) become(t *agentTask, state api.State) {
	face := t.Next(state)
	if t.agent.terse {
		face.Status = 0
	}
	w.show(t, face)
}

func (w *world) show(t *agentTask, face oracle.Face) {
	t.Become(face)
	w.say(t.Agent, "%s is %s (status %d, artifacts %d)", t.Name, face.State, face.Status, face.Artifacts)
	events := 0
	if w.roll(t.agent.faults, agentFloods, t.Agent) {
		events = 8
	} else if t.token != "" || w.chance(.1) {
		events = 1
	}
	for range events {
		w.ask(w.between(0, time.Duration(events)*time.Second), t, oracle.Request{Verb: oracle.Nudge})
	}
}

// sight describes a task as the agent adapter would.
func (w *world) sight(t *agentTask) task.Sight {
	face, since := t.Face()
	sight := task.Sight{State: face.State, Digests: task.Digests{task.PartArtifacts: strconv.Itoa(face.Artifacts)}}
	if face.Status != 0 {
		sight.Digests[task.PartTimestamp], sight.Stamp = strconv.Itoa(face.Status), task.At(since)
		if w.roll(t.agent.faults, wrongTimestamp, t.Agent) {
			sight.Stamp = task.At(since.Add(pick(w.dice, -8*time.Hour, -time.Minute, time.Hour)))
		}
	}
	return sight
}

// takeCancel is the agent's answer to CancelTask. Without a fault, it shows the task.
func (w *world) takeCancel(t *agentTask) *task.Fault {
	honour := func() {
		if t.Running() {
			w.become(t, api.StateCanceled)
		}
	}
	switch faults := t.agent.faults; {
	case !t.Running(), w.roll(faults, agentRefuses, t.Agent):
		return failure(task.FaultAnswered)
	case w.roll(faults, agentIgnores, t.Agent):
	case w.roll(faults, agentDawdles, t.Agent):
		w.after(w.delay(), honour)
	default:
		honour()
	}
	return nil
}

func failure(kind task.FaultKind) *task.Fault { return &task.Fault{Kind: kind, Text: string(kind)} }
