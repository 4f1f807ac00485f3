package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/useby/useby/internal/core/task"
)

// CheckParent reads the parent of a task that awaits it, and starts the task's orphaned clock
// if that was stopped. It reports whether r changed, and does not save it.
func CheckParent(ctx context.Context, s Store, r *task.Record, now task.Time) (orphaned bool, err error) {
	if !r.AwaitsParent() {
		return false, nil
	}
	parent, err := s.Get(ctx, r.Parent.ID())
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("reading the parent of task %s: %w", r.ID, err)
	}
	return r.NoteParent(parent, now), nil
}

// CheckParent is the function of that name, except that a failure is only logged. A parent that
// cannot be read must not hold up the task's own clocks, and the next look reads it again.
func (t *Tasks) CheckParent(ctx context.Context, r *task.Record) {
	if _, err := CheckParent(ctx, t, r, task.At(t.clock.Now())); err != nil {
		t.log.WarnContext(ctx, "a task's parent was not checked; its next look tries again", "id", r.ID, "error", err)
	}
}
