package simulation

import (
	"time"

	"github.com/useby/useby/internal/testkit/simulation/oracle"
	"github.com/useby/useby/shared/api"
)

// planTree gives parents to tasks whose calls are not yet planned. The first is the root.
func (s *simulator) planTree(tasks []*agentTask) {
	root := tasks[0]
	for i, t := range tasks[1:] {
		t.parent = pick(s.random, root, tasks[i], tasks[i])
	}
	switch s.IntN(8) {
	case 0:
		root.parent = root
	case 1:
		root.parent = tasks[len(tasks)-1]
	case 2:
		// No calls are planned for this one, so useby never hears of it.
		root.parent = s.addTask(root.agent)
	}
	if s.chance(.6) {
		// Left to itself, a task seldom ends before a clock does it.
		s.after(s.between(maxCreation, time.Minute), func() { s.endParent(root) })
	}
}

// endParent ends a task at its agent, and has its sender tell useby.
func (s *simulator) endParent(t *agentTask) {
	if t.Created() && t.Running() {
		t.OwnChanges++
		s.setState(t, pick(s.random, api.StateCompleted, api.StateFailed, api.StateRejected, api.StateCanceled))
		s.sendAfter(0, t, oracle.Request{Verb: oracle.LookSoon})
	}
}

// maybeDelegateLate starts a child just as useby sees its parent end, or some time after.
func (s *simulator) maybeDelegateLate(parent *agentTask) {
	if s.plan.lateChildren == 0 || !s.chance(.5) {
		return
	}
	s.plan.lateChildren--
	child := s.addTask(pick(s.random, s.agents["steady"], parent.agent))
	child.parent = parent
	s.planTask(child, pick(s.random, 0, s.latency(), s.faultDelay()))
}

// linkProxied has the senders behind a proxy name a parent that has ended, just as useby looks at
// it. The link and the stop may then cross in the store.
func (s *simulator) linkProxied(parent *agentTask) {
	if parent.proxied == nil || parent.Running() {
		return
	}
	for _, child := range parent.proxied {
		if q := child.registerUnder(parent); child.Created() {
			q.Registration.Once = true
			s.sendAfter(0, child, q)
		}
	}
	parent.proxied = nil
}

// registerUnder returns the task's registration with a parent, which may be nil.
func (t *agentTask) registerUnder(parent *agentTask) oracle.Request {
	q := oracle.Request{Verb: oracle.Register, Registration: t.registration}
	if parent != nil {
		named := parent.registration
		q.Parent, q.Registration.Parent = parent.Task, &api.Parent{Agent: named.Agent, TaskID: named.TaskID, Tenant: named.Tenant}
	}
	return q
}
