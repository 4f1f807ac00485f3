//go:build unix

package bench

import (
	"cmp"
	"context"
	"flag"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
)

var neighbourTasks = flag.Int("neighbour-tasks", 1_000, "how many tasks the other agent has in BenchmarkNeighbour, at five a second")

// neighbour is an agent beside the one whose cancels are timed.
type neighbour struct {
	name   string
	script sampleagent.Script
	ttl    time.Duration
	// hangs makes every call hang from just before its first deadline, so that its circuit
	// breaker is still closed then.
	hangs bool
	// maxTasks, if set, is the most that the emulators can keep up with.
	maxTasks int
}

// BenchmarkNeighbour times a healthy agent's cancels, one a second, while another agent gets
// five tasks a second.
func BenchmarkNeighbour(b *testing.B) {
	const ttl = 10 * time.Second
	for _, n := range []neighbour{
		{name: "healthy", ttl: ttl},
		{name: "hung", ttl: ttl, hangs: true},
		{name: "slow-looks", ttl: time.Hour, script: sampleagent.Script{LookTime: 2 * time.Second}},
		{name: "hung-cancels", ttl: ttl, maxTasks: 300, script: sampleagent.Script{OnCancel: sampleagent.Hang}},
	} {
		b.Run(n.name+"/serve", func(b *testing.B) { n.measure(b, serve.start) })
		for _, account := range []struct {
			name  string
			limit int64
		}{{"aws-ten", 10}, {"aws-unlimited", 0}} {
			b.Run(n.name+"/"+account.name, func(b *testing.B) {
				var stack *testbed.AWS
				n.measure(b, func(b *testing.B, configuration string) registrar {
					stack = startAWS(b, testbed.Options{Config: configuration, Concurrency: account.limit, FullBatchWindows: true}, 0)
					return postTo(b, stack.URL())
				})
				sweeper := stack.Usage().Functions["sweeper"]
				reportMetric(b, float64(sweeper.PeakConcurrency), "sweepers")
				reportMetric(b, float64(sweeper.Throttles), "sweeper-throttles")
			})
		}
	}
}

func (n neighbour) measure(b *testing.B, start func(*testing.B, string) registrar) {
	const perSecond = 5
	healthy, other := startAgent(b, mainAgent), startAgent(b, "other")
	other.script = n.script
	var refusals atomic.Int64
	register := start(b, configFor(healthy, other)).retrying(&refusals)
	count := min(*neighbourTasks, cmp.Or(n.maxTasks, *neighbourTasks))
	timed, others := healthy.newJobs(b, count/perSecond+10), other.newJobs(b, count)
	register.warmUp(b, healthy, 2)

	if n.hangs {
		defer time.AfterFunc(n.ttl-time.Second, func() { other.HangAll(true) }).Stop()
	}
	var senders sync.WaitGroup
	senders.Go(func() { register.all(b, others, steady(perSecond, n.ttl)) })
	register.all(b, timed, steady(1, firstLook))
	senders.Wait()
	awaitCancels(b, timed).report(b)

	calls := 0
	for _, j := range others {
		calls += len(j.Looks()) + len(j.Cancels())
	}
	reportMetric(b, float64(calls), "other-calls")
	reportMetric(b, float64(refusals.Load()), "api-refusals")
}

// retrying returns a registrar that counts failures, and tries a few times as a sender would.
func (register registrar) retrying(failures *atomic.Int64) registrar {
	return func(ctx context.Context, reg api.Registration) (err error) {
		for wait := 100 * time.Millisecond; wait < 10*time.Second; wait *= 2 {
			if err = register(ctx, reg); err == nil {
				break
			}
			failures.Add(1)
			waitUntil(time.Now().Add(wait))
		}
		return err
	}
}
