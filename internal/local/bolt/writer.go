package bolt

import (
	"context"
	"errors"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/useby/useby/internal/core/store"
)

const (
	// maxBatchSize limits how many writes one transaction takes from each queue, and so
	// how long later writes wait.
	maxBatchSize = 1024
	// minRoutineLimit limits the routine writes in one transaction. In a large file each
	// write dirties its own pages, so many of them would delay a cancel's commit. The
	// limit grows while no urgent write arrives, because large batches clear a backlog
	// sooner.
	minRoutineLimit = 16
)

var (
	errClosed = errors.New("the store is closed")
	// errNoChange rolls back a batch whose writes were all refused, since a commit would sync the file.
	errNoChange = errors.New("no write was applied")
)

// writer does group commit: all the writes that arrived during one commit go in the next,
// and share one sync. bbolt's own Batch would delay a single write while it waited for
// others.
type writer struct {
	db      *bbolt.DB
	urgent  chan *write
	routine chan *write
	closing chan struct{}
	stop    func()
}

type write struct {
	// apply may return ErrConflict or ErrPaused, but only before it changes anything. Any
	// other error rolls back the whole batch.
	apply func(*bbolt.Tx) error
	err   error
	done  chan struct{}
}

func startWriter(db *bbolt.DB) *writer {
	w := &writer{db: db, urgent: make(chan *write), routine: make(chan *write), closing: make(chan struct{})}
	var running sync.WaitGroup
	running.Go(w.run)
	w.stop = sync.OnceFunc(func() {
		close(w.closing)
		running.Wait()
	})
	return w
}

// update queues an urgent write, and returns once its changes are on disk.
func (w *writer) update(ctx context.Context, apply func(*bbolt.Tx) error) error {
	return w.submit(ctx, w.urgent, apply)
}

// updateRoutine is update at low priority, for a write that no caller or deadline is
// waiting for.
func (w *writer) updateRoutine(ctx context.Context, apply func(*bbolt.Tx) error) error {
	return w.submit(ctx, w.routine, apply)
}

func (w *writer) submit(ctx context.Context, queue chan<- *write, apply func(*bbolt.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	pending := &write{apply: apply, done: make(chan struct{})}
	select {
	case queue <- pending:
		<-pending.done
		return pending.err
	case <-w.closing:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *writer) run() {
	for routineLimit := minRoutineLimit; ; routineLimit = min(routineLimit+routineLimit/8, maxBatchSize) {
		var urgent, routine []*write
		select {
		case first := <-w.urgent:
			urgent = append(urgent, first)
		case first := <-w.routine:
			routine = append(routine, first)
		case <-w.closing:
			return
		}
		if urgent = collect(urgent, w.urgent, maxBatchSize); len(urgent) > 0 {
			routineLimit = minRoutineLimit
		}
		w.commit(append(urgent, collect(routine, w.routine, routineLimit)...))
	}
}

// collect appends up to limit waiting writes to batch, without blocking.
func collect(batch []*write, queue <-chan *write, limit int) []*write {
	for range limit {
		select {
		case next := <-queue:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

func (w *writer) commit(batch []*write) {
	err := w.db.Update(func(tx *bbolt.Tx) error {
		result := errNoChange
		for _, pending := range batch {
			if pending.err = pending.apply(tx); pending.err == nil {
				result = nil
			}
			if pending.err != nil && !errors.Is(pending.err, store.ErrConflict) && !errors.Is(pending.err, store.ErrPaused) {
				return pending.err
			}
		}
		return result
	})
	for _, pending := range batch {
		if err != nil && !errors.Is(err, errNoChange) {
			pending.err = err
		}
		close(pending.done)
	}
}
