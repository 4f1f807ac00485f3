package sweep

import (
	"context"
	"errors"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// look calls GetTask.
func (s *Sweeper) look(ctx context.Context, session Session, r *task.Record) task.Look {
	return s.timed(func() (task.Snapshot, *task.Fault) { return session.GetTask(ctx, refOf(r)) })
}

func (s *Sweeper) timed(call func() (task.Snapshot, *task.Fault)) task.Look {
	look := task.Look{Began: s.now()}
	look.Snapshot, look.Fault = call()
	look.At = s.now()
	return look
}

// paused reads the agent's pause only for a task that is held or being cancelled. For
// any other, a cancel's commit finds the pause, and the guarantee rests on that check.
func (s *Sweeper) paused(ctx context.Context, r *task.Record) (bool, error) {
	if !r.NeedsPauseCheck() {
		return false, nil
	}
	pause, err := s.tasks.Pause(ctx, r.Agent)
	return pause.Paused, err
}

// findDuplicate returns the id of another record of the same task, if there is one that
// must stop a clock's cancel. Only an agent with a tenant can have one.
func (s *Sweeper) findDuplicate(ctx context.Context, session Session, r *task.Record) (id string, unknown bool, err error) {
	tenant, known := session.Tenant()
	if id = r.DuplicateID(tenant); id == "" {
		return "", !known, nil // safeguard: unknown-tenant
	}
	duplicate, err := s.tasks.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return "", false, nil
	}
	if err != nil || !r.DefersTo(duplicate) { // safeguard: duplicate
		return "", false, err
	}
	return id, false, nil
}
