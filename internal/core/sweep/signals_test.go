package sweep_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func (f *fixture) nextLookIn(id string, want time.Duration) {
	f.Helper()
	if got := f.task(id).NextLookAt.Sub(task.At(f.Now()).Std()); got != want {
		f.Fatalf("the next look is in %s, want %s", got, want)
	}
}

func TestARelayedEvent(t *testing.T) {
	t.Run("brings the look forward, at most once in five seconds", func(t *testing.T) {
		f := newFixture(t)
		id := f.register("t", "distant")
		f.wakeLast()
		f.check(f.control.Relay(t.Context(), id, "t"))
		f.nextLookIn(id, 0)
		f.wakeLast()

		wakeups := len(f.wakeups)
		for range 4 {
			f.pass(time.Second)
			f.check(f.control.Relay(t.Context(), id, "t"))
		}
		f.nextLookIn(id, time.Second)
		if got := len(f.wakeups) - wakeups; got != 1 {
			t.Errorf("four events made %d writes, want 1", got)
		}
	})
	t.Run("is not missed by a look already in flight", func(t *testing.T) {
		f := newFixture(t)
		id := f.register("t", "distant")
		f.during["look"] = func() {
			f.state = api.StateCompleted
			f.check(f.control.Relay(t.Context(), id, "t"))
		}
		f.wakeLast()
		f.want(id, api.PhaseClosed, api.OutcomeFinished, "[look look]")
	})
	t.Run("cannot keep a slow agent's task from its deadline", func(t *testing.T) {
		f := newFixture(t)
		id := f.register("t", "brief")
		var flood func()
		flood = func() {
			f.pass(6 * time.Second)
			f.check(f.control.Relay(t.Context(), id, "t"))
			f.during["look"] = flood
		}
		f.during["look"] = flood
		f.wakeLast()
		f.want(id, api.PhaseClosed, api.OutcomeExpired, "[look look cancel]")
	})
	t.Run("keeps such a task from being idle, and from nothing else", func(t *testing.T) {
		f := newFixture(t)
		id := f.register("t", "streams")
		var flood func()
		flood = func() {
			for range 12 {
				f.pass(time.Second / 2)
				f.check(f.control.Relay(t.Context(), id, "t"))
			}
			f.during["look"] = flood
		}
		for f.during["look"] = flood; f.task(id).Phase != api.PhaseClosed; {
			f.wakeLast()
		}
		if got := f.task(id); got.Clock != policy.TTL || got.ClosedAt.Sub(got.UsefulBy) > time.Minute {
			t.Errorf("the task ended as %+v", got)
		}
	})
}

func TestPush(t *testing.T) {
	t.Run("is set up once, with a token that is already good and is not stored", func(t *testing.T) {
		f := newFixture(t)
		f.pushes = true
		id, other := f.register("t", "distant"), f.register("u", "distant")
		f.during["push"] = func() { f.check(f.control.Push(t.Context(), other, f.tokens[0])) }
		f.wakeLast()
		f.wakeLast()
		f.want(other, api.PhaseWatching, "", "[look push look]")

		for name, err := range map[string]error{
			"another task's token": f.control.Push(t.Context(), id, f.tokens[0]),
			"no token":             f.control.Push(t.Context(), other, ""),
			"no such task":         f.control.Push(t.Context(), "nope", f.tokens[0]),
		} {
			if !errors.Is(err, control.ErrBadToken) {
				t.Errorf("%s: got %v, want ErrBadToken", name, err)
			}
		}
		r, err := f.Get(t.Context(), other)
		f.check(err)
		if stored, _ := store.Encode(r); strings.Contains(string(stored), f.tokens[0]) {
			t.Error("the token is stored")
		}

		_, err = f.control.Release(t.Context(), other, "")
		f.check(err)
		f.check(f.control.Push(t.Context(), other, f.tokens[0]))
		f.register("u", "distant")
		f.check(f.control.Push(t.Context(), other, f.tokens[0]))
	})
	for kind, tries := range map[task.FaultKind]int{task.FaultTimeout: 3, task.FaultErrorReply: 1} {
		t.Run("that fails as "+string(kind), func(t *testing.T) {
			f := newFixture(t)
			f.pushes, f.faults = true, map[string]task.FaultKind{"push": kind}
			id := f.register("t", "asks")
			for range 5 {
				f.wakeLast()
			}
			if len(f.tokens) != tries {
				t.Fatalf("it was tried %d times, want %d", len(f.tokens), tries)
			}
			for _, token := range f.tokens {
				f.check(f.control.Push(t.Context(), id, token))
			}
		})
	}
}

func TestARejectedCredentialIsEscalatedOnceForTheAgent(t *testing.T) {
	for _, call := range []string{"look", "cancel"} {
		t.Run("on a "+call, func(t *testing.T) {
			f := newFixture(t)
			policy := map[string]string{"look": "asks", "cancel": "brief"}[call]
			ids := []string{f.register("t", policy), f.register("u", policy), f.register("v", policy)}
			rounds := func(n, wantEscalations int) {
				t.Helper()
				for range n {
					f.pass(10 * time.Minute)
					_, err := f.sweeper.RunScheduled(t.Context(), 0)
					f.check(err)
				}
				got := 0
				for _, id := range ids {
					got += f.task(id).Escalations
				}
				if got != wantEscalations {
					t.Fatalf("%d escalations, want %d", got, wantEscalations)
				}
			}
			rejected := map[string]task.FaultKind{call: task.FaultDenied}
			f.faults = rejected
			rounds(6, 1)

			f.faults = nil
			rounds(1, 1)
			f.faults, ids = rejected, append(ids, f.register("w", policy))
			rounds(2, 2)
		})
	}
}
