//go:build unix

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/shared/api"
)

// BenchmarkCascade times a tree's cancels from the deadline of its root. No other task has one.
func BenchmarkCascade(b *testing.B) {
	b.Run("tree", func(b *testing.B) { stopTree(b, serve, 10, 10, 10) })
	for _, n := range []int{1_000, 10_000} {
		b.Run(fmt.Sprint("children=", n), func(b *testing.B) { stopTree(b, serve, n) })
	}
}

// BenchmarkEmulatedCascade has a chain as its control. The emulator serves one call at a time, and
// in a chain no call waits for another.
func BenchmarkEmulatedCascade(b *testing.B) {
	b.Run("chain", func(b *testing.B) { stopTree(b, aws, 1, 1, 1) })
	b.Run("tree", func(b *testing.B) { stopTree(b, aws, 10, 10, 10) })
}

// stopTree measures a tree in which each task of a level has the given number of children.
func stopTree(b *testing.B, s system, children ...int) {
	a := startAgent(b, mainAgent)
	// With no routine look after the first, only the cascade can reach a task.
	register := s.start(b, configFor(a)+"policies: {untimed: {poll: 1h, clocks: {}}}\n")
	register.warmUp(b, a, 4)

	root := a.newJobs(b, 1)
	var below []*job
	senders, ctx := errgroup.WithContext(b.Context())
	// More would reach the emulated account's limit on concurrent functions.
	senders.SetLimit(3)
	for level := root; len(children) > 0; children = children[1:] {
		next := a.newJobs(b, len(level)*children[0])
		for i, j := range next {
			parent := &api.Parent{Agent: a.name, TaskID: level[i/children[0]].ID}
			senders.Go(func() error {
				return register(ctx, api.Registration{Agent: a.name, TaskID: j.ID, Policy: "untimed", Parent: parent})
			})
		}
		level, below = next, append(below, next...)
	}
	check(b, senders.Wait())
	await(b, "every task's first look", func() bool {
		return !slices.ContainsFunc(below, func(j *job) bool { return len(j.Looks()) == 0 })
	})

	register.before(b, root, time.Now().Add(firstLook))
	for _, j := range below {
		j.deadline = root[0].deadline
	}
	awaitCancels(b, below).report(b)
	reportMetric(b, float64(len(below)), "descendants")
}
