// Package sweep looks at tasks when they are due and carries out what the rules decide.
package sweep

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/useby/useby/internal/core/metrics"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

// ErrOutOfTime means that a task was left untouched, because the context's
// deadline was too near to finish with it.
var ErrOutOfTime = errors.New("too little time is left to sweep the task")

const (
	// storeTime is the time allowed for the writes around the calls to an agent.
	storeTime = 5 * time.Second
	// longestSleep is how early an alarm may ring and still be waited out.
	longestSleep = 2 * task.Second
)

// Budget returns the longest that sweeping one task can take for an agent with
// the given timeout: a look, and then the lease of an attempt to cancel.
func Budget(timeout time.Duration) time.Duration { return timeout + lease(timeout) + storeTime }

// lease covers the commit, then a look if that was slow, the cancel and the look after it.
func lease(timeout time.Duration) time.Duration { return storeTime + 3*timeout }

// Sweeper sweeps tasks. Any number can work on one store at once.
type Sweeper struct {
	// Metrics may be replaced before the first sweep. By default nothing is counted.
	Metrics metrics.Sink

	tasks  *store.Tasks
	agents Agents
	clock  wallclock.Clock
	log    *slog.Logger
	busy   busy
}

// New returns a sweeper.
func New(tasks *store.Tasks, agents Agents, clock wallclock.Clock, log *slog.Logger) *Sweeper {
	return &Sweeper{Metrics: metrics.Discard{}, tasks: tasks, agents: agents, clock: clock, log: log}
}

func (s *Sweeper) now() task.Time { return task.At(s.clock.Now()) }

// Wake handles an alarm, which may be early, late, stale or doubled. An error
// means that it is worth delivering again.
func (s *Sweeper) Wake(ctx context.Context, alarm store.Wakeup) error {
	early := alarm.Due.Sub(s.now()) > longestSleep
	if !early {
		if err := s.clock.SleepUntil(ctx, alarm.Due.Std()); err != nil {
			return err
		}
	}
	r, err := s.tasks.Get(ctx, alarm.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case !r.Open() || r.Due != alarm.Due:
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
	if !s.busy.take(key) {
		return nil
	}
	defer s.busy.drop(key)

	return store.Retry(func() error {
		if now := s.now(); !r.Open() || now < r.Due || r.Leased(now) {
			return nil
		}
		stepErr := s.step(ctx, r)
		if !errors.Is(stepErr, store.ErrConflict) {
			return stepErr
		}
		// The look is thrown away: it may be older than the write that won.
		var err error
		if r, err = s.tasks.Get(ctx, key.ID); errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		return stepErr
	})
}
