package sweep

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/core/keyedqueue"
	"github.com/useby/useby/internal/core/metrics"
	"github.com/useby/useby/internal/core/store"
)

const (
	// tickWidth bounds the records that one scheduled sweep reads or arms at once.
	tickWidth = 128
	// laneWidth bounds the overdue tasks of one agent that it has in hand. Each agent
	// has a lane of its own, so that a slow one holds up no other.
	laneWidth = 64
)

// Summary counts what one scheduled sweep did.
type Summary struct {
	// Scheduled tasks had their alarms set, and Overdue ones were swept on the spot.
	Scheduled int `json:"armed"`
	Overdue   int `json:"overdue"`
	Failed    int `json:"failed"`
	// Unfinished says that time ran out first. The next sweep carries on.
	Unfinished bool `json:"unfinished"`
}

// tick is one scheduled sweep.
type tick struct {
	*Sweeper
	reserve time.Duration
	overdue *keyedqueue.Queue[string, store.Wakeup]

	mu      sync.Mutex
	summary Summary
	failure error
}

// RunScheduled is the scheduled sweep: it sets alarms for tasks that are coming due and
// sweeps those that are overdue, so that alone it would still do everything. It
// takes up no task once less than reserve is left before the context's deadline.
func (s *Sweeper) RunScheduled(ctx context.Context, reserve time.Duration) (Summary, error) {
	t := &tick{Sweeper: s, reserve: reserve}
	t.overdue = keyedqueue.New[string](laneWidth, func(alarm store.Wakeup) {
		err := t.timeLeft(ctx)
		if err == nil {
			err = s.Wake(ctx, alarm)
		}
		t.note(ctx, alarm.ID, Summary{Overdue: 1}, err)
	})
	var readers errgroup.Group
	readers.SetLimit(tickWidth)
	for id, err := range s.tasks.Due(ctx, s.now()) {
		if err == nil {
			err = t.timeLeft(ctx)
		}
		if err != nil {
			t.note(ctx, "", Summary{}, err)
			break
		}
		readers.Go(func() error {
			did, err := t.tend(ctx, id)
			t.note(ctx, id, did, err)
			return nil
		})
	}
	_ = readers.Wait() // Its functions return no errors.
	t.overdue.Wait()
	if t.failure != nil {
		return t.summary, fmt.Errorf("%d failures in the scheduled sweep, the last: %w", t.summary.Failed, t.failure)
	}
	s.Metrics.Count(metrics.Sweeps, 1)
	return t.summary, nil
}

func (t *tick) timeLeft(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && deadline.Sub(t.clock.Now()) < t.reserve {
		return ErrOutOfTime
	}
	return ctx.Err()
}

// tend does whatever a task from the index needs. The index may be stale, so only
// the record decides.
func (t *tick) tend(ctx context.Context, id string) (Summary, error) {
	if t.busy.has(id) {
		return Summary{}, nil
	}
	r, err := t.tasks.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return Summary{}, nil
	} else if err != nil {
		return Summary{}, err
	}
	switch now := t.now(); {
	case !r.Open() || now < store.SweepAt(r):
	case now >= r.Due:
		// Only the alarm waits in the lane: a record would take room, and go stale.
		t.overdue.Add(r.Agent, store.Wakeup{ID: id, Due: r.Due})
	case r.Leased(now):
		// The attempt is in flight, and will set the next alarm itself.
	default:
		if err := t.tasks.Save(ctx, r); !errors.Is(err, store.ErrConflict) {
			return Summary{Scheduled: 1}, err
		}
	}
	return Summary{}, nil
}

// note adds to the summary what was done for one task, or why it was not.
func (t *tick) note(ctx context.Context, id string, did Summary, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err == nil:
		t.summary.Scheduled += did.Scheduled
		t.summary.Overdue += did.Overdue
	case errors.Is(err, ErrOutOfTime) || ctx.Err() != nil:
		t.summary.Unfinished = true
	default:
		t.summary.Failed++
		t.failure = err
		if id != "" {
			t.log.ErrorContext(ctx, "sweeping a task failed", "id", id, "error", err)
		}
	}
}
