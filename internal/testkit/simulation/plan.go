package simulation

import (
	"fmt"
	"time"

	"github.com/useby/useby/internal/config"
)

// plan holds the settings that a seed chooses for its run.
type plan struct {
	// faults affect useby and AWS until faultPeriod has passed. If that is zero, only the agents
	// misbehave, so any lateness is caused by them.
	faults      probabilities
	faultPeriod time.Duration
	// skew is the largest difference between two processes' clocks.
	skew     time.Duration
	noQueues bool

	timeout time.Duration
	// maxConcurrent is each agent's concurrency limit.
	maxConcurrent int
	// backlog is how many extra tasks are due together at an agent that always hangs.
	backlog int
	// raceChance is the probability that a caller or an agent acts just as a cancel begins or is withdrawn.
	raceChance float64

	// tree says that the tasks have parents. lateChildren is how many more may yet start as a parent ends.
	tree         bool
	lateChildren int
	// pageSize is the most children that the store returns at once.
	pageSize int
}

// A run with a backlog takes as long as a hundred other runs, so only these two seeds in every
// backlogEvery have one.
const (
	backlogWithQueues    = 100
	backlogWithoutQueues = 101
	backlogEvery         = 5000
)

func (s *simulator) newPlan(seed uint64) plan {
	p := plan{
		noQueues: s.chance(.1), timeout: pick(s.random, 2*time.Second, 5*time.Second), maxConcurrent: pick(s.random, 1, 2, 32),
		raceChance: pick(s.random, 0, .2, .5, .8), pageSize: pick(s.random, 1, 2, 1000),
	}
	switch n := seed % backlogEvery; {
	case n == backlogWithQueues || n == backlogWithoutQueues:
		p.backlog, p.maxConcurrent, p.timeout, p.raceChance = 300, 2, 2*time.Second, 0
		p.noQueues = n == backlogWithoutQueues
	case s.chance(.8):
		p.faults, p.faultPeriod = s.drawFaults(systemFaults), s.between(time.Minute, 10*time.Minute)
		p.skew = pick(s.random, 0, 50*time.Millisecond, time.Second)
	}
	if p.tree = p.backlog == 0 && s.chance(.5); p.tree {
		p.lateChildren = s.IntN(2)
	}
	s.tracef("plan", "faults for %s, skew up to %s, no queues: %t, timeout %s, maxConcurrent %d, backlog %d, tree: %t",
		p.faultPeriod, p.skew, p.noQueues, p.timeout, p.maxConcurrent, p.backlog, p.tree)
	return p
}

// lateness returns the bound of guarantee 5, where each trip across the network takes up to 10 ms.
func (p plan) lateness() time.Duration {
	if p.noQueues {
		return time.Minute + 3*time.Second
	}
	return 500 * time.Millisecond
}

// faultsEnd returns the zero time if the run has no faults.
func (p plan) faultsEnd() time.Time {
	if p.faultPeriod == 0 {
		return time.Time{}
	}
	return start.Add(p.faultPeriod)
}

// maxCreation is when every task has been created, except a late child.
const maxCreation = 40 * time.Second

// populate starts useby, its agents and their tasks.
func (s *simulator) populate() {
	steady := s.newAgent("steady", nil)
	others := []*agent{s.newAgent("moody", s.drawFaults(agentFaults)), s.newAgent("terse", s.drawFaults(agentFaults))}
	others[1].bareStatus = true
	if s.plan.backlog > 0 {
		stuck := s.newAgent("stuck", probabilities{agentHangs: 1})
		for range s.plan.backlog {
			s.newBacklogTask(stuck, 20*time.Second)
		}
		for range 5 {
			s.newBacklogTask(steady, s.between(21*time.Second, 2*time.Minute))
		}
	} else {
		tasks := []*agentTask{s.addTask(steady)}
		for range 1 + s.IntN(3) {
			tasks = append(tasks, s.addTask(pick(s.random, steady, others[0], others[0], others[1])))
		}
		if s.plan.tree {
			s.Shuffle(len(tasks), func(a, b int) { tasks[a], tasks[b] = tasks[b], tasks[a] })
			s.planTree(tasks)
		}
		for _, t := range tasks {
			s.planTask(t, s.between(0, maxCreation))
		}
	}

	for i := range 3 {
		s.sweepers = append(s.sweepers, s.newProcess(fmt.Sprint("sweeper", i+1)))
	}
	s.servers = []*process{s.newProcess("api1"), s.newProcess("api2")}
	s.recorder = s.newProcess("recorder")
}

func (s *simulator) newAgent(name string, faults probabilities) *agent {
	a := &agent{name: name, faults: faults, pushes: s.chance(.3)}
	if s.plan.backlog == 0 {
		a.stampsReads, a.timestampIgnored, a.tenant = s.chance(.2), s.chance(.3), pick(s.random, "", "", "", "acme")
		if faults != nil && s.chance(.1) {
			// This agent answers every cancel with a question. Any other fault would interrupt the series
			// of refusals.
			a.faults = probabilities{agentAsks: 1}
		}
	}
	s.agents[name] = a
	s.config.Agents[name] = config.Agent{Name: name, URL: "https://" + name + ".example", Policy: "quote", Push: a.pushes}
	return a
}
