package sweep

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

const (
	// cascadePage is how many children one wake-up of their parent tells.
	cascadePage = 250
	// maxConcurrentChildren is how many children a sweeper writes at once, of all parents. Without
	// one limit, many cascades could take every connection that a Lambda function can open.
	maxConcurrentChildren = 50
)

// saveLooked saves a task after a call to its agent. If that showed it stopped and it has
// children, the same write makes it due for a cascade, so no crash can come between the two.
func (s *Sweeper) saveLooked(ctx context.Context, r *task.Record) error {
	if r.Stopped() && s.mayHaveChildren(ctx, r) {
		r.BeginCascade() // safeguard: begin-cascade
	}
	return s.tasks.Save(ctx, r)
}

func (s *Sweeper) mayHaveChildren(ctx context.Context, r *task.Record) bool {
	// The write that follows needs the rest of the time.
	ctx, stop := context.WithTimeout(ctx, storeTimeout/2)
	defer stop()
	page, err := s.tasks.Scan(ctx, store.Scope{Parent: r.ID}, "", 1)
	return err != nil || len(page.Records) > 0 || page.Next != ""
}

// cascade tells the next page of a stopped task's children. It calls no agent: each child is
// then due, and its own sweep decides.
func (s *Sweeper) cascade(ctx context.Context, parent *task.Record) error {
	page, err := s.tasks.Scan(ctx, store.Scope{Parent: parent.ID}, parent.Cascade.After, cascadePage)
	if err == nil {
		var group errgroup.Group
		// A child that cannot be read is passed over. The scheduled sweep reports it.
		for _, child := range page.Records {
			group.Go(func() error { return s.orphan(ctx, child, parent) })
		}
		err = group.Wait()
	}
	if err != nil {
		s.log.WarnContext(ctx, "not all children of a stopped task were told; trying again", "id", parent.ID, "error", err)
		parent.PostponeCascade(s.now())
	} else {
		parent.AdvanceCascade(page.Next, s.now())
	}
	return s.tasks.Save(ctx, parent)
}

func (s *Sweeper) orphan(ctx context.Context, child, parent *task.Record) error {
	if err := s.childWrites.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.childWrites.Release(1)
	id := child.ID
	err := store.Retry(func() (err error) {
		if child == nil {
			if child, err = s.tasks.Get(ctx, id); err != nil {
				return err
			}
		}
		if child.NoteParent(parent, s.now()) {
			err, child = s.tasks.Save(ctx, child), nil
		}
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
