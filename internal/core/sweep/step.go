package sweep

import (
	"context"
	"errors"

	"github.com/useby/useby/internal/core/metrics"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// step is one pass over a due task: look, decide, save, act.
func (s *Sweeper) step(ctx context.Context, loaded *task.Record) error {
	paused, err := s.paused(ctx, loaded)
	if err != nil {
		return err
	}
	facts := task.Facts{Paused: paused}

	line, err := s.agents.Open(ctx, loaded.Agent, store.Urgent(loaded))
	if fault := (*task.Fault)(nil); errors.As(err, &fault) {
		now := s.now()
		loaded.Sweep(task.Look{Began: now, At: now, Fault: fault}, facts)
		return s.tasks.Save(ctx, loaded)
	} else if err != nil {
		return err
	}
	defer line.Close()
	if deadline, ok := ctx.Deadline(); ok && deadline.Sub(s.clock.Now()) < Budget(line.Timeout()) {
		return ErrOutOfTime
	}

	look := s.look(ctx, line, loaded)
	look.Reread = s.reread(ctx, line, loaded, look)
	if err := ctx.Err(); err != nil {
		// A look that we cut short says nothing about the agent.
		return err
	}
	if look.Fault != nil {
		s.Metrics.Count(metrics.FailedLooks, 1)
	}

	// From here on, stopping would leave a committed cancel unsent until its lease ends.
	leased := lease(line.Timeout())
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), leased+storeTime)
	defer stop()

	facts.Lease = task.DurationOf(leased)
	r := loaded.Clone()
	verdict := r.Sweep(look, facts)
	if verdict == task.CancelForClock {
		if facts.Duplicate, facts.DuplicateUnknown, err = s.findTwin(ctx, line, loaded); err != nil {
			return err
		} else if facts.Duplicate != "" || facts.DuplicateUnknown {
			r = loaded.Clone()
			verdict = r.Sweep(look, facts)
		}
	}
	if verdict != task.Save {
		if err := s.tasks.CommitCancel(ctx, r); err == nil {
			return s.cancel(ctx, line, r, look)
		} else if !errors.Is(err, store.ErrPaused) {
			return err
		}
		r, facts.Paused = loaded, true
		r.Sweep(look, facts)
	}
	s.weighDenial(ctx, r, look.Fault)
	if url := line.PushURL(r.ID); url != "" && r.WantsPush() {
		return s.saveAndAskForPush(ctx, line, r, url)
	}
	line.Close()
	return s.tasks.Save(ctx, r)
}

// paused reads the agent's pause only where it is likely to matter. Elsewhere the
// commit finds it out, which is the check that the guarantee rests on.
func (s *Sweeper) paused(ctx context.Context, r *task.Record) (bool, error) {
	if !r.WaitsOnPause() {
		return false, nil
	}
	pause, err := s.tasks.Pause(ctx, r.Agent)
	return pause.Paused, err
}

// findTwin returns the id of another record of the same task, if one stands in the way
// of a clock's cancel. Only an agent with a tenant can have one.
func (s *Sweeper) findTwin(ctx context.Context, line Session, r *task.Record) (id string, unknown bool, err error) {
	tenant, known := line.Tenant()
	if id = r.DuplicateID(tenant); id == "" {
		return "", !known, nil
	}
	twin, err := s.tasks.Get(ctx, id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return "", false, nil
	case err != nil || !r.DefersTo(twin):
		return "", false, err
	}
	return id, false, nil
}

func (s *Sweeper) look(ctx context.Context, line Session, r *task.Record) task.Look {
	return s.timed(func() (task.Snapshot, *task.Fault) { return line.GetTask(ctx, refOf(r)) })
}

func (s *Sweeper) timed(call func() (task.Snapshot, *task.Fault)) task.Look {
	look := task.Look{Began: s.now()}
	look.Snapshot, look.Fault = call()
	look.At = s.now()
	return look
}
