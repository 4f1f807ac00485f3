package dynamo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// firstShard returns the lowest of the index's shards for the tasks that have an outcome. No
// release's sweep reads past the shards of open tasks, so closed ones can share the index.
// The numbers must be the same in every release.
func firstShard(outcome api.Outcome) int64 {
	return map[api.Outcome]int64{
		api.OutcomeExpired: 1000, api.OutcomeCanceled: 2000, api.OutcomeReleased: 3000,
		api.OutcomeLost: 4000, api.OutcomeAbandoned: 5000, api.OutcomePurged: 6000,
	}[outcome]
}

const (
	// backfillNote is also the stream's heartbeat, so it is saved even when there is no work.
	backfillNote = deployment.HeartbeatNote
	// backfillPages and backfillTime limit one run's work.
	backfillPages = 10
	backfillTime  = 10 * time.Second
	// backfillConcurrency lets a page of children have their parents read well within that time.
	backfillConcurrency = 16
	// heartbeat is how often a run notes that it happened, and longestGap is more than the
	// time between two such notes.
	heartbeat  = 50 * task.Second
	longestGap = 4 * task.Minute
	// deployTime is how long the first release's functions may go on running during a deploy.
	deployTime = 15 * task.Minute
)

// backfill is the progress of indexing the tasks that the first release closed.
type backfill struct {
	// Complete says that a pass has read the whole table.
	Complete bool `json:"complete,omitempty"`
	// PassAt is when the next pass is due, or the current one was. After is its position.
	PassAt task.Time `json:"passAt,omitempty"`
	After  string    `json:"after,omitempty"`
	// Began and Ran are the first and the latest run with no gap between them.
	Began task.Time `json:"began"`
	Ran   task.Time `json:"ran"`
}

func (s *Store) hasIndexedClosed(ctx context.Context) (bool, error) {
	note, err := store.ReadNote[backfill](ctx, s, backfillNote)
	return err == nil && note.Value.Complete, err
}

// IndexClosed adds to the index some of the tasks that the first release closed. Call it each
// minute: after a gap, which may have been a rollback, it starts again. Until it has been
// through the table, a Scan for closed tasks reads them all.
func (s *Store) IndexClosed(ctx context.Context, now task.Time) error {
	note, err := store.ReadNote[backfill](ctx, s, backfillNote)
	if err != nil {
		return err
	}
	b := &note.Value
	if now.Sub(b.Ran) > longestGap {
		*b = backfill{Began: now, PassAt: now}
	}
	due := b.PassAt != 0 && b.PassAt <= now
	if !due && now.Sub(b.Ran) < heartbeat {
		return nil
	}
	if b.Ran = now; due {
		err = s.continuePass(ctx, b)
	}
	// A conflict means that another run did the same work.
	if saveErr := note.Save(ctx); !errors.Is(saveErr, store.ErrConflict) {
		err = errors.Join(err, saveErr)
	}
	return err
}

func (s *Store) continuePass(ctx context.Context, b *backfill) error {
	ctx, stop := context.WithTimeout(ctx, backfillTime)
	defer stop()
	for range backfillPages {
		items, next, err := s.scanTable(ctx, b.After, maxScanLimit)
		if err == nil {
			err = s.catchUp(ctx, items, b.Ran)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			// The next run reads this page again, and has less of it to write.
			break
		} else if err != nil {
			return fmt.Errorf("indexing closed tasks: %w", err)
		}
		if b.After = next; next == "" {
			first := b.PassAt == b.Began
			if b.Complete, b.PassAt = true, 0; first {
				b.PassAt = b.Began.Add(deployTime)
			}
			break
		}
	}
	return nil
}

// catchUp does what the first release leaves undone. It indexes each closed task that belongs in
// the index, and orphans each task whose parent that release saw stopped. Such a write adds no
// event, so nobody is told of an outcome twice.
func (s *Store) catchUp(ctx context.Context, items []item, now task.Time) error {
	var group errgroup.Group
	group.SetLimit(backfillConcurrency)
	for _, it := range items {
		if it[deployment.AttrShard] == nil || it[deployment.AttrParent] != nil {
			group.Go(func() error { return s.catchUpOn(ctx, it, now) })
		}
	}
	return group.Wait()
}

func (s *Store) catchUpOn(ctx context.Context, it item, now task.Time) error {
	r, err := it.record()
	if err != nil {
		// A damaged record is reported to whoever reads it.
		return ctx.Err()
	}
	// If the parent cannot be read, the child's next look reads it again.
	orphaned, _ := store.CheckParent(ctx, s, r, now)
	if orphaned || it[deployment.AttrShard] == nil && store.Indexed(r.End.Outcome) {
		if err := s.Save(ctx, r); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return ctx.Err()
}
