// Package sweep looks at tasks when they are due and carries out what the rules decide.
package sweep

import (
	"context"
	"errors"
	"time"

	"github.com/useby/useby/internal/core/ledger"
	"github.com/useby/useby/internal/core/metrics"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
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

	ledger *ledger.Ledger
	agents Agents
	busy   busy
}

// New returns a sweeper.
func New(l *ledger.Ledger, agents Agents) *Sweeper {
	return &Sweeper{Metrics: metrics.Discard{}, ledger: l, agents: agents}
}

// Ring handles an alarm, which may be early, late, stale or doubled. An error
// means that it is worth delivering again.
func (s *Sweeper) Ring(ctx context.Context, alarm ledger.Alarm) error {
	early := alarm.Due.Sub(s.ledger.Now()) > longestSleep
	if !early {
		if err := s.ledger.Clock.SleepUntil(ctx, alarm.Due.Std()); err != nil {
			return err
		}
	}
	r, err := s.ledger.Store.Get(ctx, alarm.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil
	case err != nil:
		return err
	case !r.Open() || r.Due != alarm.Due:
		return nil
	case early:
		s.ledger.SetAlarm(ctx, r)
		return nil
	}
	return s.sweep(ctx, r)
}

// sweep steps a task that is due, and starts over if someone else changed it meanwhile.
func (s *Sweeper) sweep(ctx context.Context, r *task.Record) error {
	key := ledger.Alarm{ID: r.ID, Due: r.Due}
	if !s.busy.take(key) {
		return nil
	}
	defer s.busy.drop(key)

	return ledger.Retry(func() error {
		if now := s.ledger.Now(); !r.Open() || now < r.Due || r.Leased(now) {
			return nil
		}
		stepErr := s.step(ctx, r)
		if !errors.Is(stepErr, store.ErrConflict) {
			return stepErr
		}
		// The look is thrown away: it may be older than the write that won.
		var err error
		if r, err = s.ledger.Store.Get(ctx, key.ID); errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		return stepErr
	})
}
