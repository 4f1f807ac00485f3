package simulation

import (
	"fmt"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/shared/policy"
)

// plan is the kind of run that a seed stands for.
type plan struct {
	// faults strike useby and AWS until the storm ends. A calm run has no storm, and
	// only its agents misbehave, so that any lateness is their doing.
	faults odds
	storm  time.Duration
	// skew is the most by which two processes' clocks differ.
	skew     time.Duration
	noQueues bool

	timeout time.Duration
	// room is each agent's maxConcurrent.
	room int
	// crowd is how many more tasks fall due together at an agent that always hangs.
	crowd int
	// meddling is the chance that a caller or an agent acts at the worst moment.
	meddling float64
}

// A crowd costs as much as a hundred other runs, so only these seeds of every
// crowdsEvery have one.
const (
	crowdWithQueues    = 100
	crowdWithoutQueues = 101
	crowdsEvery        = 5000
)

func (w *world) newPlan(seed uint64) plan {
	p := plan{
		noQueues: w.chance(.1), timeout: pick(w.dice, 2*time.Second, 5*time.Second), room: pick(w.dice, 1, 2, 32),
		meddling: pick(w.dice, 0, .2, .5, .8),
	}
	switch n := seed % crowdsEvery; {
	case n == crowdWithQueues || n == crowdWithoutQueues:
		p.crowd, p.room, p.timeout, p.meddling = 300, 2, 2*time.Second, 0
		p.noQueues = n == crowdWithoutQueues
	case w.chance(.8):
		p.faults, p.storm = w.odds(ownFaults), w.between(time.Minute, 10*time.Minute)
		p.skew = pick(w.dice, 0, 50*time.Millisecond, time.Second)
	}
	w.say("plan", "faults for %s, skew up to %s, no queues: %t, timeout %s, room for %d, a crowd of %d",
		p.storm, p.skew, p.noQueues, p.timeout, p.room, p.crowd)
	return p
}

// populate starts useby, its agents and their tasks.
func (w *world) populate() {
	steady := w.newAgent("steady", nil)
	others := []*agent{w.newAgent("moody", w.odds(agentFaults)), w.newAgent("terse", w.odds(agentFaults))}
	others[1].terse = true
	if w.plan.crowd > 0 {
		stuck := w.newAgent("stuck", odds{agentHangs: 1})
		for range w.plan.crowd {
			w.newCrowdTask(stuck, 20*time.Second)
		}
		for range 5 {
			w.newCrowdTask(steady, w.between(21*time.Second, 2*time.Minute))
		}
	} else {
		w.newTask(steady)
		for range 1 + w.IntN(3) {
			w.newTask(pick(w.dice, steady, others[0], others[0], others[1]))
		}
	}

	for i := range 3 {
		w.sweepers = append(w.sweepers, w.newProcess(fmt.Sprint("sweeper", i+1)))
	}
	w.servers = []*process{w.newProcess("api1"), w.newProcess("api2")}
	w.recorder = w.newProcess("recorder")
}

func (w *world) newAgent(name string, faults odds) *agent {
	a := &agent{name: name, faults: faults, pushes: w.chance(.3)}
	if w.plan.crowd == 0 {
		a.stamps, a.ignored, a.tenant = w.chance(.2), w.chance(.3), pick(w.dice, "", "", "", "acme")
		if faults != nil && w.chance(.1) {
			// Such an agent does it every time, and its other faults would end the run of refusals.
			a.faults = odds{agentAsks: 1}
		}
	}
	w.agents[name] = a
	w.config.Agents[name] = config.Agent{Name: name, URL: "https://" + name + ".example", Policy: "quote", Push: a.pushes}
	return a
}

// policies has every clock and every kind of step. The limits are short, so that a
// task's whole life takes few looks.
var policies = map[string]policy.Policy{
	"quote":  timed(clocks{policy.TTL: rule(45, cancel)}),
	"warned": timed(clocks{policy.TTL: rule(30, renew(30), escalate(20), cancel)}),
	// Beyond the reach of an alarm, so that the scheduled sweep has to set one.
	"long": with(timed(clocks{policy.TTL: rule(2400, cancel)}), func(p *policy.Policy) { p.Expect = seconds(2000) }),
	"support": timed(clocks{
		policy.Submitted: rule(40, cancel), policy.InputRequired: rule(40, cancel), policy.AuthRequired: rule(40, escalate(15), cancel),
	}),
	"research": timed(clocks{policy.Idle: rule(45, cancel), policy.Working: rule(60, renew(30), cancel)}),
	"streams":  timed(clocks{policy.Idle: rule(16, cancel)}),
	"mixed":    timed(clocks{policy.TTL: rule(100, cancel), policy.InputRequired: rule(30, cancel), policy.Idle: rule(40, escalate(0))}),
	"shadow": with(timed(clocks{policy.TTL: rule(30, cancel), policy.InputRequired: rule(60, cancel)}),
		func(p *policy.Policy) { p.Shadow = true }),
	"durable": with(timed(clocks{policy.Idle: rule(80, escalate(0))}), func(p *policy.Policy) { p.Durable = true }),
}

func (w *world) anyPolicy() string {
	return pick(w.dice, "quote", "quote", "quote", "warned", "long", "support", "support", "support", "research", "research", "streams", "mixed", "shadow", "durable")
}

type clocks = map[policy.Clock]policy.Rule

var cancel = policy.Step{Action: policy.Cancel}

func renew(grant int) policy.Step { return policy.Step{Action: policy.Renew, Grant: seconds(grant)} }

func escalate(grant int) policy.Step {
	return policy.Step{Action: policy.Escalate, Grant: seconds(grant)}
}

func rule(limit int, then ...policy.Step) policy.Rule {
	return policy.Rule{Limit: seconds(limit), Then: then}
}

func timed(c clocks) policy.Policy {
	return policy.Policy{Clocks: c, LostAfter: seconds(20), GiveUpAfter: seconds(150), Retention: seconds(60)}
}

func with(p policy.Policy, change func(*policy.Policy)) policy.Policy {
	change(&p)
	return p
}

func seconds(n int) policy.Duration { return policy.Duration(time.Duration(n) * time.Second) }
