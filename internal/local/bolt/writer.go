package bolt

import (
	"context"
	"errors"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/useby/useby/internal/core/store"
)

const (
	// largestGroup bounds what one transaction takes from either queue, and so the wait of
	// the writes behind it.
	largestGroup = 1024
	// routineShare bounds the routine writes in one. In a large file each dirties pages
	// of its own, and a crowd of them would keep a cancel's commit waiting. The bound
	// grows while no other kind comes, since large groups clear a backlog sooner.
	routineShare = 16
)

var errClosed = errors.New("the store is closed")

// writer commits together all the writes that arrived during the last commit, so
// that they share one sync. bbolt's own Batch would make a lone write wait for company.
type writer struct {
	db      *bbolt.DB
	queue   chan *write
	routine chan *write
	closing chan struct{}
	stop    func()
}

type write struct {
	// apply may refuse with ErrConflict or ErrPaused before it has changed anything.
	// Any other error undoes the whole group.
	apply func(*bbolt.Tx) error
	err   error
	done  chan struct{}
}

func startWriter(db *bbolt.DB) *writer {
	w := &writer{db: db, queue: make(chan *write), routine: make(chan *write), closing: make(chan struct{})}
	var running sync.WaitGroup
	running.Go(w.run)
	w.stop = sync.OnceFunc(func() {
		close(w.closing)
		running.Wait()
	})
	return w
}

// update returns once apply's changes are on disk.
func (w *writer) update(ctx context.Context, apply func(*bbolt.Tx) error) error {
	return w.submit(ctx, w.queue, apply)
}

// updateInTurn is update for a routine write, which nobody is waiting for.
func (w *writer) updateInTurn(ctx context.Context, apply func(*bbolt.Tx) error) error {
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
	for share := routineShare; ; share = min(share+share/8, largestGroup) {
		var pressing, routine []*write
		select {
		case first := <-w.queue:
			pressing = append(pressing, first)
		case first := <-w.routine:
			routine = append(routine, first)
		case <-w.closing:
			return
		}
		if pressing = gather(pressing, w.queue, largestGroup); len(pressing) > 0 {
			share = routineShare
		}
		w.commit(append(pressing, gather(routine, w.routine, share)...))
	}
}

// gather adds to a group up to most of the writes that are waiting in a queue.
func gather(group []*write, queue <-chan *write, most int) []*write {
	for range most {
		select {
		case next := <-queue:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

func (w *writer) commit(group []*write) {
	err := w.db.Update(func(tx *bbolt.Tx) error {
		for _, pending := range group {
			pending.err = pending.apply(tx)
			if pending.err != nil && !errors.Is(pending.err, store.ErrConflict) && !errors.Is(pending.err, store.ErrPaused) {
				return pending.err
			}
		}
		return nil
	})
	for _, pending := range group {
		if err != nil {
			pending.err = err
		}
		close(pending.done)
	}
}
