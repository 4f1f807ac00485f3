package fakelogs

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// TwoWeeks is how long the sample workload runs.
const TwoWeeks = 14 * 24 * time.Hour

// Random draws random durations, the same for the same seed.
type Random struct{ *rand.Rand }

// NewRandom returns a source with the given seed.
func NewRandom(seed uint64) Random { return Random{rand.New(rand.NewPCG(seed, seed))} }

// LogNormal draws a log-normal duration.
func (d Random) LogNormal(median time.Duration, sigma float64) time.Duration {
	return time.Duration(float64(median) * math.Exp(sigma*d.NormFloat64())).Round(time.Millisecond)
}

// Uniform draws a duration below a limit, uniformly.
func (d Random) Uniform(limit time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(limit))).Truncate(time.Millisecond)
}

func (d Random) oneIn(n int) bool { return d.IntN(n) == 0 }

// Workload runs the sample workload for two weeks. Some tasks are still open at the end.
func Workload(agents, tasks int) *Generator {
	stage := &Generator{Until: TwoWeeks}
	for script := range WorkloadScripts(agents, tasks) {
		stage.Run(script)
	}
	return stage
}

// WorkloadScripts yields the sample workload: two weeks of tasks for agents of five kinds, which
// together show everything that a report can.
func WorkloadScripts(agents, tasks int) iter.Seq[Script] {
	return func(yield func(Script) bool) {
		d := NewRandom(1)
		kinds := []func(*Script){d.quotes, d.helpdesk, d.research, d.lookup, d.render}
		for i := range tasks {
			// Each day is busier than the one before.
			after := time.Duration(math.Pow(float64(i)/float64(tasks), 0.8) * float64(TwoWeeks)).Truncate(time.Millisecond)
			s := Script{After: after, Lag: d.LogNormal(120*time.Millisecond, 0.7), ContextID: fmt.Sprintf("context-%d", i/3)}
			agent := d.IntN(agents)
			kinds[agent%len(kinds)](&s)
			if agent >= len(kinds) {
				s.Agent += fmt.Sprintf("-%d", agent/len(kinds)+1)
			}
			if d.oneIn(40) {
				s.End = api.StateFailed
			}
			if !yield(s) {
				return
			}
		}
	}
}

// quotes had a ttl that was too short, until it was lengthened.
func (d Random) quotes(s *Script) {
	s.Agent, s.PolicyName, s.Policy = "quotes", "pricing", Cancelling(policy.TTL, 45*time.Second)
	if s.After > TwoWeeks/2 {
		s.Policy = Cancelling(policy.TTL, 3*time.Minute)
	}
	s.Periods, s.Refuses = Works(d.LogNormal(28*time.Second, 0.7)), d.oneIn(25)
}

// helpdesk asks people questions, some of which nobody answers.
func (d Random) helpdesk(s *Script) {
	s.Agent, s.PolicyName, s.Policy = "helpdesk", "support", Cancelling(policy.InputRequired, 4*time.Hour)
	s.Policy.Poll = policy.Duration(5 * time.Minute)
	wait := d.LogNormal(25*time.Minute, 0.9)
	if d.oneIn(9) {
		wait = Forever
	}
	s.Periods = []Period{{api.StateWorking, d.LogNormal(time.Minute, 0.5)}, {api.StateInputRequired, wait}, {api.StateWorking, time.Minute}}
	if d.oneIn(20) {
		reasons := []string{"customer is fetching an invoice", "waiting on the billing team", "customer is fetching an invoice", "handed to the night shift"}
		s.Renewal = reasons[d.IntN(len(reasons))]
	}
}

// research is cancelled while it is still making progress, and often refuses.
func (d Random) research(s *Script) {
	s.Agent, s.PolicyName, s.Policy = "research", "deep", Cancelling(policy.TTL, 20*time.Minute)
	s.Periods, s.Progress, s.Refuses = Works(d.LogNormal(11*time.Minute, 0.6)), 20*time.Second, d.oneIn(3)
	if d.oneIn(60) {
		s.Release = 2 * time.Minute
	}
}

// lookup ends in seconds.
func (d Random) lookup(s *Script) {
	s.Agent, s.PolicyName, s.Policy = "lookup", "fresh", policy.Builtin()["fresh"]
	s.Periods = Works(d.LogNormal(1500*time.Millisecond, 0.5))
}

// render is trying a ttl in shadow mode.
func (d Random) render(s *Script) {
	s.Agent, s.PolicyName, s.Policy = "render", "batch", InShadow(Cancelling(policy.TTL, time.Hour))
	s.Periods, s.Progress = Works(d.LogNormal(35*time.Minute, 0.6)), time.Minute
}
