package simulation

import (
	"fmt"
	"strconv"
	"time"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
	"github.com/useby/useby/shared/api"
)

// agent is a fake A2A agent. Its faults continue for the whole run.
type agent struct {
	name   string
	faults probabilities
	pushes bool
	// bareStatus means that its statuses have no timestamp or message.
	bareStatus bool
	// stampsReads means that every read has a new timestamp. timestampIgnored means that useby is
	// configured with ignoreChanges: [timestamp].
	stampsReads, timestampIgnored bool
	// tenant is the tenant in its card, if any.
	tenant string
	reads  int
}

// maxNoisyTime is when a noisy task completes. Otherwise it might never end.
const maxNoisyTime = 15 * time.Minute

// agentTask is a task at its agent.
type agentTask struct {
	*oracle.Task
	agent *agent
	// id is useby's id for the task.
	id        string
	forgotten bool
	// token is the push token that useby has set, if any.
	token string
	// registration is what its sender registers with useby.
	registration api.Registration
	// parent is the task that its sender names as its parent, if any.
	parent *agentTask
	// proxied holds its children that a proxy registers before their senders do.
	proxied []*agentTask
	// planned says that its sender registers it.
	planned bool
	// racesLeft limits how often maybeRace acts on this task.
	racesLeft int
}

func (s *simulator) addTask(a *agent) *agentTask {
	name := fmt.Sprintf("%s-%d", a.name, len(s.tasks)+1)
	life := &oracle.Actual{Healthy: a.faults == nil, Noisy: a.stampsReads && !a.timestampIgnored}
	return s.addTaskID(a, &oracle.Task{Actual: life, Name: name, Agent: a.name}, name, "")
}

// addTaskID adds one id under which a task can be registered. With and without its tenant, a
// task has two.
func (s *simulator) addTaskID(a *agent, actual *oracle.Task, taskID, tenant string) *agentTask {
	t := &agentTask{Task: actual, agent: a, id: task.ID(a.name, tenant, taskID), racesLeft: 5}
	t.registration = api.Registration{Agent: a.name, TaskID: taskID, Tenant: tenant, Policy: "quote"}
	s.tasks[t.id] = t
	return t
}

// planTask plans a task's creation after a wait, its changes at its agent, and its callers' requests.
func (s *simulator) planTask(t *agentTask, created time.Duration) {
	a := t.agent
	s.planCalls(t, created)
	if a.tenant != "" && s.chance(.5) {
		duplicate := s.addTaskID(a, t.NewDuplicate(), t.Name, a.tenant)
		duplicate.parent = t.parent
		s.planCalls(duplicate, created+s.between(0, pick(s.random, time.Second, time.Minute)))
	}
	s.after(created, func() {
		s.setState(t, pick(s.random, api.StateSubmitted, api.StateWorking, api.StateWorking, api.StateInputRequired))
		s.scheduleChanges(t, s.IntN(7))
	})
	if s.chance(.15) {
		// Its sender streams the task, and relays events about changes that a look cannot see.
		for at, n := created, s.IntN(12); n > 0; n-- {
			at += s.between(0, pick(s.random, 2*time.Second, 50*time.Second))
			s.sendAfter(at, t, oracle.Request{Verb: oracle.LookSoon})
		}
	}
	if t.Noisy {
		s.after(maxNoisyTime, func() { s.endNoisyTask(t) })
	}
}

func (s *simulator) endNoisyTask(t *agentTask) {
	if !t.Running() {
		return
	}
	if t.Healthy && s.plan.faultPeriod == 0 && s.oracle.CheckNoiseEscalated(t.Task) {
		s.count("noise is noticed")
	}
	s.setState(t, api.StateCompleted)
}

// newBacklogTask plans a task that works until its ttl, and gets no other requests.
func (s *simulator) newBacklogTask(a *agent, ttl time.Duration) {
	t := s.addTask(a)
	t.registration.UsefulBy = start.Add(ttl)
	s.setState(t, api.StateWorking)
	s.sendAfter(0, t, oracle.Request{Verb: oracle.Register, Registration: t.registration})
}

// scheduleChanges makes some more changes to a task, after which it stops changing.
func (s *simulator) scheduleChanges(t *agentTask, changes int) {
	if changes == 0 {
		return
	}
	s.after(s.between(0, pick(s.random, 5*time.Second, 25*time.Second, time.Minute)), func() {
		s.changeTask(t)
		s.scheduleChanges(t, changes-1)
	})
}

// changeTask makes one change to a task: progress, a question, an answer or an end.
func (s *simulator) changeTask(t *agentTask) {
	snap, _ := t.Current()
	t.OwnChanges++
	if !t.Running() {
		return
	}
	switch {
	case s.chance(.1):
		s.setState(t, pick(s.random, api.StateCompleted, api.StateCompleted, api.StateFailed, api.StateRejected, api.StateCanceled))
	case snap.State != api.StateSubmitted && s.chance(.2):
		snap.Artifacts++
		s.update(t, snap)
	case snap.State != api.StateSubmitted && s.chance(.3):
		// The status stays as it was, even if this is an answer.
		s.count("only the history changes")
		snap.History++
		s.update(t, snap)
	default:
		s.setState(t, pick(s.random, api.StateWorking, api.StateWorking, api.StateWorking, api.StateInputRequired, api.StateAuthRequired))
	}
}

func (s *simulator) setState(t *agentTask, state api.State) {
	snap := t.Next(state)
	if t.agent.bareStatus {
		snap.Status = 0
	}
	s.update(t, snap)
}

// update changes the task, and may send useby events about the change.
func (s *simulator) update(t *agentTask, snap oracle.Snapshot) {
	t.Set(snap)
	s.tracef(t.Agent, "%s is %s (status %d, history %d, artifacts %d)", t.Name, snap.State, snap.Status, snap.History, snap.Artifacts)
	events := 0
	if s.injectFrom(t.agent.faults, agentFloods, t.Agent) {
		events = 8
	} else if t.token != "" || s.chance(.1) {
		events = 1
	}
	for range events {
		s.sendAfter(s.between(0, time.Duration(events)*time.Second), t, oracle.Request{Verb: oracle.LookSoon})
	}
}

// snapshot describes a task as the real agent adapter would.
func (s *simulator) snapshot(t *agentTask) task.Snapshot {
	snap, since := t.Current()
	snapshot := task.Snapshot{State: snap.State, ArtifactBytes: snap.Artifacts, Digests: task.Digests{task.PartHistory: strconv.Itoa(snap.History), task.PartArtifacts: strconv.Itoa(snap.Artifacts)}}
	if snap.Status != 0 {
		snapshot.Digests[task.PartTimestamp], snapshot.Timestamp = strconv.Itoa(snap.Status), task.At(since)
		if s.injectFrom(t.agent.faults, wrongTimestamp, t.Agent) {
			snapshot.Timestamp = task.At(since.Add(pick(s.random, -8*time.Hour, -time.Minute, time.Hour)))
		}
	}
	if a := t.agent; a.stampsReads {
		a.reads++
		snapshot.Digests[task.PartMessage] = snapshot.Digests[task.PartTimestamp]
		snapshot.Digests[task.PartTimestamp], snapshot.Timestamp = strconv.Itoa(a.reads), task.At(time.Now())
		if a.timestampIgnored {
			return snapshot.Without(task.PartsNamed("timestamp"))
		}
	}
	return snapshot
}

// handleCancel is the agent's handler for CancelTask. It returns nil if the agent replies with
// the task.
func (s *simulator) handleCancel(t *agentTask, from *oracle.Session) *task.Fault {
	end := func(state api.State) func() {
		return func() {
			if t.Running() {
				from.EndedTask()
				s.setState(t, state)
			}
		}
	}
	switch faults := t.agent.faults; {
	case t.Running() && s.injectFrom(faults, agentAsks, t.Agent):
		s.after(pick(s.random, 0, s.faultDelay()), func() {
			if t.Running() {
				s.setState(t, api.StateInputRequired)
			}
		})
	case !t.Running(), s.injectFrom(faults, agentRefuses, t.Agent):
		return failure(task.FaultErrorReply)
	case s.injectFrom(faults, agentFailsTask, t.Agent):
		end(api.StateFailed)()
	case s.injectFrom(faults, agentFailsTaskLater, t.Agent):
		s.after(s.between(0, time.Second), end(api.StateFailed))
		return failure(task.FaultErrorReply)
	case s.injectFrom(faults, agentIgnores, t.Agent):
		return nil
	case s.injectFrom(faults, agentCancelsLate, t.Agent):
		s.after(s.faultDelay(), end(api.StateCanceled))
	default:
		end(api.StateCanceled)()
	}
	return nil
}

// inDoubt returns the fault of a call that the agent may have carried out.
func inDoubt(kind task.FaultKind) *task.Fault {
	f := failure(kind)
	f.InDoubt = true
	return f
}

func failure(kind task.FaultKind) *task.Fault { return &task.Fault{Kind: kind, Text: string(kind)} }
