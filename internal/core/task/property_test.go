package task_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// TestMain fixes the seed and the effort; -rapid.seed and -rapid.checks change them.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func drawDuration(t *rapid.T, label string) policy.Duration {
	return policy.Duration((task.Duration(rapid.IntRange(5, 600).Draw(t, label)) * second).Std())
}

func drawPolicy(t *rapid.T) policy.Policy {
	p := policy.New(map[policy.Clock]policy.Rule{})
	p.Durable = rapid.IntRange(0, 9).Draw(t, "durable") == 9
	p.Shadow = rapid.IntRange(0, 9).Draw(t, "shadow") == 9
	p.GiveUpAfter = 10 * drawDuration(t, "giveUpAfter")
	if rapid.Bool().Draw(t, "polls") {
		p.Poll = drawDuration(t, "poll")
	} else if rapid.Bool().Draw(t, "expects") {
		p.Expect = drawDuration(t, "expect")
	}
	for _, clock := range policy.Clocks() {
		if !rapid.Bool().Draw(t, string(clock)) {
			continue
		}
		rule := policy.Rule{Limit: drawDuration(t, "limit")}
		for _, action := range rapid.SliceOfN(rapid.SampledFrom([]policy.Action{policy.Renew, policy.Escalate}), 0, 2).Draw(t, "grants") {
			rule.Then = append(rule.Then, policy.Step{Action: action, Grant: drawDuration(t, "grant")})
		}
		last := rapid.SampledFrom([]policy.Action{policy.Cancel, policy.Cancel, policy.Escalate}).Draw(t, "last")
		rule.Then = append(rule.Then, policy.Step{Action: last})
		p.Clocks[clock] = rule
	}
	return p
}

// truth is the task's life as it really happened, of which useby sees only its looks.
type truth struct {
	in                 map[api.State]task.Duration
	sinceStatus, quiet task.Duration
	renewedUntil       task.Duration
	orphanedAt         task.Time
}

// reading is what a clock with perfect knowledge would say. One that counts a state
// says nothing unless the task is in it.
func (tr truth) reading(clock policy.Clock, w *fixture) task.Duration {
	switch state := w.snapshot.State; {
	case clock == policy.TTL:
		return w.age()
	case clock == policy.Orphaned && tr.orphanedAt != 0:
		return w.now.Sub(tr.orphanedAt)
	case clock == policy.Orphaned:
		return -1
	case clock == policy.Idle && state == api.StateWorking:
		return tr.quiet
	case string(clock) != string(state):
		return 0
	case clock == policy.InputRequired || clock == policy.AuthRequired:
		return tr.sinceStatus
	default:
		return tr.in[state]
	}
}

// history runs a fixture, and keeps the truth beside it.
type history struct {
	*fixture
	policy policy.Policy
	truth  truth
	// unseen is the time that a task spent out of a state, between two looks that
	// both saw it there. No observer can know of it. away is that since the last look.
	unseen    map[api.State]task.Duration
	away      task.Duration
	cancelled map[policy.Clock]int
}

func (h *history) runTo(t *rapid.T, end task.Time) {
	for h.r.Open() && !h.down && max(h.now, h.r.Due) < end {
		h.advance(max(h.now, h.r.Due))
		h.checkedSweep(t)
	}
	h.advance(end)
}

func (h *history) advance(to task.Time) {
	passed := to.Sub(h.now)
	if h.snapshot.State != h.r.State() {
		h.away += passed
	}
	h.truth.in[h.snapshot.State] += passed
	h.truth.sinceStatus += passed
	h.truth.quiet += passed
	h.now = to
}

func (h *history) checkedSweep(t *rapid.T) {
	if h.fault == nil {
		if h.snapshot.State == h.r.State() {
			h.unseen[h.snapshot.State] += min(h.away, h.r.LastObserved.Gap)
		}
		h.away = 0
	}
	before := *h.fixture
	if h.sweep(); len(h.cancels) > len(before.cancels) {
		clock := lastCause(h.fixture)
		h.cancelled[clock]++
		before.now = h.now
		checkCancel(t, h.policy, clock, &before, h.truth, h.unseen[before.snapshot.State])
	}
	if h.snapshot.Digests != before.snapshot.Digests {
		h.truth.sinceStatus, h.truth.quiet = 0, 0
	}
}

func TestNoCancelIsEarlyAndTheNextLookIsAhead(t *testing.T) {
	cancelled := map[policy.Clock]int{}
	rapid.Check(t, func(t *rapid.T) {
		p := drawPolicy(t)
		h := history{
			fixture: newFixture(t, p, asChild, fmt.Sprint("n", rapid.IntRange(0, 99).Draw(t, "nonce"))),
			policy:  p, truth: truth{in: map[api.State]task.Duration{}}, unseen: map[api.State]task.Duration{}, cancelled: cancelled,
		}
		for range rapid.IntRange(1, 30).Draw(t, "happenings") {
			h.runTo(t, h.now.Add(task.DurationOf(drawDuration(t, "after"))))
			happen(t, h.fixture, &h.truth)
		}
	})
	for _, clock := range policy.Clocks() {
		if cancelled[clock] == 0 {
			t.Errorf("no history made the %s clock cancel, so nothing was shown of it", clock)
		}
	}
}

func lastCause(w *fixture) policy.Clock {
	if w.r.Cancel.Last != nil {
		return w.r.Cancel.Last.Clock
	}
	for _, e := range slices.Backward(w.log) {
		if e.Clock != "" {
			return e.Clock
		}
	}
	return ""
}

func checkCancel(t *rapid.T, p policy.Policy, clock policy.Clock, w *fixture, tr truth, unseen task.Duration) {
	rule, runs := p.Clocks[clock]
	least := task.DurationOf(rule.Limit)
	for _, step := range rule.Then {
		if step.Action == policy.Escalate {
			least += task.DurationOf(step.Grant)
		}
	}
	if clock == policy.Working || clock == policy.Submitted {
		least -= unseen
	}
	switch {
	case p.Durable || p.Shadow || w.paused:
		t.Fatalf("%s cancelled at %s, though durable=%t shadow=%t paused=%t", clock, w.age(), p.Durable, p.Shadow, w.paused)
	case runs && rule.Then[len(rule.Then)-1].Action != policy.Cancel, !runs && clock != policy.Orphaned:
		t.Fatalf("%s cancelled at %s, though its ladder has no cancel", clock, w.age())
	case w.age() < tr.renewedUntil:
		t.Fatalf("%s cancelled at %s, within a renewal until %s", clock, w.age(), tr.renewedUntil)
	case w.fault != nil && clock != policy.TTL && clock != policy.Orphaned:
		t.Fatalf("%s cancelled at %s on a failed look", clock, w.age())
	case w.fault == nil && w.snapshot.State.Terminal():
		t.Fatalf("%s cancelled at %s a task that was seen to be %s", clock, w.age(), w.snapshot.State)
	case tr.reading(clock, w) < least:
		t.Fatalf("%s cancelled at %s, having truly run %s of %s", clock, w.age(), tr.reading(clock, w), least)
	}
}

func happen(t *rapid.T, w *fixture, tr *truth) {
	states := []api.State{api.StateSubmitted, api.StateWorking, api.StateInputRequired, api.StateAuthRequired}
	switch rapid.IntRange(0, 12).Draw(t, "what") {
	case 0, 1, 2, 3:
		becomes(rapid.SampledFrom(states).Draw(t, "state"))(w)
		tr.sinceStatus, tr.quiet = 0, 0
	case 4:
		changes(rapid.SampledFrom(task.AllParts.Names()).Draw(t, "part"))(w)
		tr.sinceStatus, tr.quiet = 0, 0
	case 5:
		fails(rapid.SampledFrom([]task.FaultKind{task.FaultNotFound, task.FaultTimeout, task.FaultSkipped}).Draw(t, "fault"))(w)
	case 6:
		w.fault, w.down = nil, false
	case 7:
		w.paused = !w.paused
	case 8:
		w.down = true
	case 9:
		w.onCancel = ignore
	case 10:
		span := task.DurationOf(drawDuration(t, "renewal"))
		if w.r.Renew(task.Request{Reason: "r", At: w.now}, span) == nil {
			tr.renewedUntil = max(tr.renewedUntil, w.age()+span)
			w.save()
		}
	case 11:
		completes(w)
	case 12:
		parentStops(w)
		tr.orphanedAt = cmp.Or(tr.orphanedAt, w.now)
	}
}
