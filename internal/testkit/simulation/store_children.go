package simulation

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// Scan serves only the index of children, since nothing that enforces a deadline may read the
// whole table.
func (s faultyStore) Scan(ctx context.Context, scope store.Scope, after string, limit int) (store.Page, error) {
	if scope.Parent == "" || scope != (store.Scope{Parent: scope.Parent}) {
		return store.Page{}, errors.ErrUnsupported
	}
	j := takeTurn(ctx, "children of "+scope.Parent)
	var page store.Page
	err := j.call(ctx, func() (err error) {
		// A store may return fewer than it was asked for. That gives a small family several pages.
		if page, err = s.Store.Scan(ctx, scope, after, min(limit, j.plan.pageSize)); err != nil {
			return err
		}
		page.Records = slices.DeleteFunc(page.Records, func(*task.Record) bool { return j.inject(childUnlisted, j.label) })
		// A stale index still lists a task that has been registered again with another parent.
		other, err := s.Store.Get(ctx, pick(j.random, slices.Sorted(maps.Keys(j.tasks))...))
		if err == nil && other.Parent.ID() != scope.Parent && len(page.Records) < limit && j.inject(strangerListed, j.label) {
			page.Records = append(page.Records, other)
		}
		j.tracef(j.label, "finds %d children of %s", len(page.Records), j.tasks[scope.Parent].Name)
		return nil
	})
	if err != nil {
		return store.Page{}, err
	}
	return page, nil
}

// onlyTells reports whether a write gives a child the news of its parent's stop, and holds neither
// a look nor a step of a cancel. before is the record that it replaces, if any.
func onlyTells(before, after *task.Record) bool {
	return before != nil && before.ParentStop != after.ParentStop && before.Seq == after.Seq &&
		before.LastObserved.At == after.LastObserved.At && before.Failures == after.Failures && before.Cancel.Lease == after.Cancel.Lease
}
