package simulation

import (
	"fmt"
	"strconv"
	"time"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
	"github.com/useby/useby/shared/api"
)

// agent is an A2A agent. Its faults never end.
type agent struct {
	name   string
	faults odds
	pushes bool
	// terse says that its statuses have no timestamp or message.
	terse bool
	// stamps says that every read has a new timestamp, and ignored that the
	// configuration allows for that.
	stamps, ignored bool
	// tenant is what its card names, if anything.
	tenant string
	reads  int
}

// noisyFor is how long a noisy task lasts at most. Nothing else may ever end it.
const noisyFor = 15 * time.Minute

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
	life := &oracle.Life{Healthy: a.faults == nil, Noisy: a.stamps && !a.ignored}
	return w.addName(a, &oracle.Task{Life: life, Name: name, Agent: a.name}, name, "")
}

// addName adds one way of registering a task.
func (w *world) addName(a *agent, truth *oracle.Task, taskID, tenant string) *agentTask {
	t := &agentTask{Task: truth, agent: a, id: task.ID(a.name, tenant, taskID), meddles: 5}
	t.registration = api.Registration{Agent: a.name, TaskID: taskID, Tenant: tenant, Policy: "quote"}
	w.tasks[t.id] = t
	return t
}

// newTask plans a task's life at its agent, and what its senders do about it.
func (w *world) newTask(a *agent) {
	t, born := w.addTask(a), w.between(0, 40*time.Second)
	w.planCalls(t, born)
	if a.tenant != "" && w.chance(.5) {
		w.planCalls(w.addName(a, t.NewTwin(), t.Name, a.tenant), born+w.between(0, pick(w.dice, time.Second, time.Minute)))
	}
	w.after(born, func() {
		w.become(t, pick(w.dice, api.StateSubmitted, api.StateWorking, api.StateWorking, api.StateInputRequired))
		w.live(t, w.IntN(7))
	})
	if w.chance(.15) {
		// Its sender streams, and relays events that no look can see the cause of.
		for at, n := born, w.IntN(12); n > 0; n-- {
			at += w.between(0, pick(w.dice, 2*time.Second, 50*time.Second))
			w.ask(at, t, oracle.Request{Verb: oracle.Nudge})
		}
	}
	if t.Noisy {
		w.after(noisyFor, func() { w.endNoise(t) })
	}
}

func (w *world) endNoise(t *agentTask) {
	if !t.Running() {
		return
	}
	if t.Healthy && w.plan.storm == 0 && w.oracle.JudgeSilence(t.Task) {
		w.reach("noise is noticed")
	}
	w.become(t, api.StateCompleted)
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
	t.Moves++
	switch {
	case !t.Running():
	case w.chance(.1):
		w.become(t, pick(w.dice, api.StateCompleted, api.StateCompleted, api.StateFailed, api.StateRejected, api.StateCanceled))
	case face.State != api.StateSubmitted && w.chance(.2):
		face.Artifacts++
		w.show(t, face)
	case face.State != api.StateSubmitted && w.chance(.3):
		// The status stays as it was, even if this is an answer.
		w.reach("only the history changes")
		face.History++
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
	w.say(t.Agent, "%s is %s (status %d, history %d, artifacts %d)", t.Name, face.State, face.Status, face.History, face.Artifacts)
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
func (w *world) sight(t *agentTask) task.Snapshot {
	face, since := t.Face()
	sight := task.Snapshot{State: face.State, ArtifactBytes: face.Artifacts, Digests: task.Digests{task.PartHistory: strconv.Itoa(face.History), task.PartArtifacts: strconv.Itoa(face.Artifacts)}}
	if face.Status != 0 {
		sight.Digests[task.PartTimestamp], sight.Timestamp = strconv.Itoa(face.Status), task.At(since)
		if w.roll(t.agent.faults, wrongTimestamp, t.Agent) {
			sight.Timestamp = task.At(since.Add(pick(w.dice, -8*time.Hour, -time.Minute, time.Hour)))
		}
	}
	if a := t.agent; a.stamps {
		a.reads++
		sight.Digests[task.PartMessage] = sight.Digests[task.PartTimestamp]
		sight.Digests[task.PartTimestamp], sight.Timestamp = strconv.Itoa(a.reads), task.At(time.Now())
		if a.ignored {
			return sight.Without(task.PartsNamed("timestamp"))
		}
	}
	return sight
}

// takeCancel is the agent's answer to CancelTask. Without a fault, it shows the task.
func (w *world) takeCancel(t *agentTask, from *oracle.Visit) *task.Fault {
	end := func(state api.State) func() {
		return func() {
			if t.Running() {
				from.Killed()
				w.become(t, state)
			}
		}
	}
	switch faults := t.agent.faults; {
	case t.Running() && w.roll(faults, agentAsks, t.Agent):
		w.after(pick(w.dice, 0, w.delay()), func() {
			if t.Running() {
				w.become(t, api.StateInputRequired)
			}
		})
	case !t.Running(), w.roll(faults, agentRefuses, t.Agent):
		return failure(task.FaultErrorReply)
	case w.roll(faults, agentKills, t.Agent):
		end(api.StateFailed)()
	case w.roll(faults, agentKillsLater, t.Agent):
		w.after(w.between(0, time.Second), end(api.StateFailed))
		return failure(task.FaultErrorReply)
	case w.roll(faults, agentIgnores, t.Agent):
	case w.roll(faults, agentDawdles, t.Agent):
		w.after(w.delay(), end(api.StateCanceled))
	default:
		end(api.StateCanceled)()
	}
	return nil
}

// inDoubt is the fault of a call that the agent may have carried out.
func inDoubt(kind task.FaultKind) *task.Fault {
	f := failure(kind)
	f.InDoubt = true
	return f
}

func failure(kind task.FaultKind) *task.Fault { return &task.Fault{Kind: kind, Text: string(kind)} }
