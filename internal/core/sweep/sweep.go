// Package sweep looks at tasks when they are due and carries out what the rules decide.
//
// Wake handles one task's wake-up, and RunScheduled finds the tasks whose wake-ups are
// missing. Both lead to step, which is the place to start reading.
package sweep

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/useby/useby/internal/core/metrics"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

// ErrOutOfTime means that a task was left untouched, because the context's
// deadline was too near to finish with it.
var ErrOutOfTime = errors.New("too little time is left to sweep the task")

const (
	// storeTimeout is the time allowed for the writes around the calls to an agent.
	storeTimeout = 5 * time.Second
	// maxSleep is how early a wake-up may arrive and still be waited for.
	maxSleep = 2 * task.Second
)

// Budget returns the longest that sweeping one task can take for an agent with
// the given timeout: a look, and then the lease of an attempt to cancel.
func Budget(timeout time.Duration) time.Duration { return timeout + leaseFor(timeout) + storeTimeout }

// leaseFor covers the commit, then a look if that was slow, the cancel and the look after it.
func leaseFor(timeout time.Duration) time.Duration { return storeTimeout + 3*timeout }

// Sweeper sweeps tasks. Any number can work on one store at once.
type Sweeper struct {
	// Metrics may be replaced before the first sweep. By default nothing is counted.
	Metrics metrics.Sink
	// OutageGap is for a runtime on which each retry is costly. A cancel that an open breaker
	// puts off then waits for as long as the outage so far, up to this, however recently it fell due.
	OutageGap task.Duration

	tasks       *store.Tasks
	agents      Agents
	clock       wallclock.Clock
	log         *slog.Logger
	inFlight    *inFlight
	childWrites *semaphore.Weighted
}

// New returns a sweeper.
func New(tasks *store.Tasks, agents Agents, clock wallclock.Clock, log *slog.Logger) *Sweeper {
	return &Sweeper{
		Metrics: metrics.Discard{}, tasks: tasks, agents: agents, clock: clock, log: log,
		inFlight: new(inFlight), childWrites: semaphore.NewWeighted(maxConcurrentChildren),
	}
}

// Through returns a view of the sweeper that opens its sessions through other Agents.
func (s *Sweeper) Through(agents Agents) *Sweeper {
	view := *s
	view.agents = agents
	return &view
}

func (s *Sweeper) now() task.Time { return task.At(s.clock.Now()) }

// Wake handles a wake-up, which may be early, late, stale or duplicated. An error
// means that it is worth delivering again.
func (s *Sweeper) Wake(ctx context.Context, wakeup store.Wakeup) error {
	early := wakeup.Due.Sub(s.now()) > maxSleep
	if !early {
		if err := s.clock.SleepUntil(ctx, wakeup.Due.Std()); err != nil {
			return err
		}
	}
	r, err := s.tasks.Get(ctx, wakeup.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case !r.NeedsSweeper() || r.Due != wakeup.Due:
		return nil
	case early:
		s.tasks.ScheduleWakeup(ctx, r)
		return nil
	}
	return s.sweep(ctx, r)
}

// sweep steps a task that is due, and starts over if someone else changed it meanwhile.
func (s *Sweeper) sweep(ctx context.Context, r *task.Record) error {
	key := store.Wakeup{ID: r.ID, Due: r.Due}
	if !s.inFlight.start(key) {
		return nil
	}
	defer s.inFlight.finish(key)

	return store.Retry(func() error {
		if now := s.now(); !r.NeedsSweeper() || now < r.Due || r.Leased(now) {
			return nil
		}
		stepErr := s.step(ctx, r)
		if !errors.Is(stepErr, store.ErrConflict) {
			return stepErr
		}
		// The look is discarded, because it may be older than the write that won.
		var err error
		if r, err = s.tasks.Get(ctx, key.ID); errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		return stepErr
	})
}
