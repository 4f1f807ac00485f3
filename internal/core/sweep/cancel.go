package sweep

import (
	"context"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// moment is how old a look may be when the cancel that it justified is sent.
const moment = task.Second

// cancel carries out a committed attempt and records what came of it.
func (s *Sweeper) cancel(ctx context.Context, line Session, r *task.Record, look task.Look) error {
	attempt := task.Attempt{Before: look}
	send := true
	if s.now().Sub(look.At) > moment {
		attempt.Recheck, send = s.recheck(ctx, line, r, look)
	}
	// A process that was frozen must not send what another has since withdrawn.
	if send && r.Leased(s.now().Add(task.DurationOf(line.Timeout()))) {
		attempt.Reply = new(s.timed(func() (task.Snapshot, *task.Fault) {
			return line.CancelTask(ctx, refOf(r), whyOf(r.Cancel.Last))
		}))
		if r.Counts.CancelAttempts == 1 {
			s.Metrics.CancelLag(r.Lag(attempt).Std())
		}
		if !attempt.Reply.Ended() {
			attempt.After = new(s.look(ctx, line, r))
		}
	}
	line.Close()
	return s.settle(ctx, r, attempt)
}

// recheck reports whether to send a cancel whose commit was slow. Anything that the
// decision rested on may have changed since, and what cannot be read holds it back.
func (s *Sweeper) recheck(ctx context.Context, line Session, committed *task.Record, before task.Look) (look *task.Look, send bool) {
	latest, err := s.tasks.Get(ctx, committed.ID)
	if err != nil || latest.Cancel.Lease != committed.Cancel.Lease {
		return nil, false
	}
	if paused, err := s.paused(ctx, latest); err != nil || paused {
		return nil, false
	}
	if latest.Cancel.Requested == nil {
		if twin, unknown, err := s.findTwin(ctx, line, latest); err != nil || unknown || twin != "" {
			return nil, false
		}
	}
	if before.Fault != nil {
		// The cancel does not rest on the task's state.
		return nil, true
	}
	look = new(s.look(ctx, line, latest))
	return look, latest.StillJustified(*look)
}

// settle saves the attempt's result. While the same lease stands nobody else has
// looked, so unlike any other look this one survives a conflict.
func (s *Sweeper) settle(ctx context.Context, r *task.Record, attempt task.Attempt) error {
	id, nonce, held := r.ID, r.Nonce, r.Cancel.Lease
	return store.Retry(func() (err error) {
		if r == nil {
			if r, err = s.tasks.Get(ctx, id); err != nil {
				return err
			}
		}
		if r.Nonce != nonce || r.Cancel.Lease != held {
			return nil
		}
		r.Settle(attempt)
		s.weighDenial(ctx, r, attempt.Fault())
		err, r = s.tasks.Save(ctx, r), nil
		return err
	})
}
