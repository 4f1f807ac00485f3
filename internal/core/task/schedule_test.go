package task_test

import (
	"testing"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

func TestLooks(t *testing.T) {
	atMost := func(budget int) func(*testing.T, *fixture) {
		return func(t *testing.T, w *fixture) {
			if len(w.looks) > budget || w.looks[0] > 4*second {
				t.Fatalf("%d looks, the first at %s; the budget is %d", len(w.looks), w.looks[0], budget)
			}
		}
	}
	looks := func(want ...window) func(*testing.T, *fixture) {
		return func(t *testing.T, w *fixture) { within(t, "looks", w.looks, want...) }
	}
	longestGap := func(limit task.Duration) func(*testing.T, *fixture) {
		return func(t *testing.T, w *fixture) {
			for i := 1; i < len(w.looks); i++ {
				if gap := w.looks[i] - w.looks[i-1]; gap > limit {
					t.Fatalf("a gap of %s at %s", gap, w.looks[i])
				}
			}
		}
	}
	first := window{2700, 3 * second}
	runScenarios(t, []scenario{
		{name: "a 90s ttl takes five looks at most", policy: "fresh", steps: expires("ttl"), check: atMost(5)},
		{name: "whatever is expected", policy: "expect: 4s, clocks: {ttl: 90s}", steps: expires("ttl"), check: atMost(5)},
		{
			name: "a three-day wait takes 200 at most", policy: "default", until: 4 * day,
			script: script{0: {becomes(api.StateAuthRequired)}}, steps: expires("auth-required"), check: atMost(200),
		},
		{
			name: "gaps triple", until: 125 * second,
			check: looks(first, window{10 * second, 12 * second}, window{31 * second, 39 * second}, window{90 * second, 120 * second}),
		},
		{
			name: "one falls just after expect", policy: "expect: 5m", until: 10 * minute,
			check: looks(first, window{5 * minute, 330 * second}),
		},
		{
			name: "poll is followed to the letter", policy: "poll: 2s", until: 7 * second,
			check: looks(exactly(2*second), exactly(4*second), exactly(6*second)),
		},
		{
			name: "a long poll does not delay the first look", policy: "poll: 10m", until: 11 * minute,
			check: looks(first, window{10*minute + first.from, 10*minute + first.to}),
		},
		{
			name: "no gap passes half of a limit that could start unseen", policy: "poll: 1h, clocks: {input-required: 10m}",
			check: longestGap(5 * minute),
		},
		{
			name: "a blocked deadline backs off", policy: "lostAfter: 1d, clocks: {idle: 1h}", until: 2 * hour,
			script: script{hour: {fails(task.FaultUnreachable)}}, check: atMost(30),
		},
		{
			name: "an agent's plea for time is honoured", policy: "poll: 1s", until: 11 * second,
			script: script{
				0: {func(w *fixture) {
					w.fault = &task.Fault{Kind: task.FaultUnreachable, NotBefore: start.Add(10 * second)}
				}},
				5 * second: {recovers},
			},
			check: looks(exactly(second), exactly(10*second)),
		},
	})
}
