package sweep

import (
	"context"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// maxLookAge is how old a look may be when the cancel that it justified is sent.
const maxLookAge = task.Second

// cancel commits an attempt to cancel, sends it, and saves the result. Committing first
// means that a renewal either stops the cancel or is refused.
func (s *Sweeper) cancel(ctx context.Context, session Session, r *task.Record, look task.Look) error {
	if err := s.tasks.CommitCancel(ctx, r); err != nil {
		return err
	}
	attempt := s.send(ctx, session, r, look)
	session.Close()
	return s.settle(ctx, r, attempt)
}

// send calls CancelTask for a committed attempt, unless the attempt has gone stale.
func (s *Sweeper) send(ctx context.Context, session Session, r *task.Record, look task.Look) task.Attempt {
	attempt := task.Attempt{Before: look}
	if s.now().Sub(look.At) > maxLookAge {
		var justified bool
		if attempt.Recheck, justified = s.recheck(ctx, session, r, look); !justified {
			return attempt
		}
	}
	// A process that was frozen must not send a cancel that another has since withdrawn.
	if !r.Leased(s.now().Add(task.DurationOf(session.Timeout()))) { // safeguard: lease-before-send
		return attempt
	}
	attempt.Reply = new(s.timed(func() (task.Snapshot, *task.Fault) {
		return session.CancelTask(ctx, refOf(r), r.Cancel.Last.Public())
	}))
	if r.Counts.CancelAttempts == 1 {
		s.Metrics.CancelLag(r.Lag(attempt).Std())
	}
	if !attempt.Reply.Ended() && !attempt.Reply.Fault.AgentDown() {
		attempt.After = new(s.look(ctx, session, r))
	}
	return attempt
}

// recheck reports whether to send a cancel whose commit was slow. Anything that the
// decision depended on may have changed since. If any of it cannot be read, the answer is no.
func (s *Sweeper) recheck(ctx context.Context, session Session, committed *task.Record, before task.Look) (look *task.Look, justified bool) {
	latest, err := s.tasks.Get(ctx, committed.ID)
	if err != nil || latest.Cancel.Lease != committed.Cancel.Lease { // safeguard: same-lease
		return nil, false
	}
	if paused, err := s.paused(ctx, latest); err != nil || paused { // safeguard: recheck-pause
		return nil, false
	}
	if latest.Cancel.Requested == nil { // safeguard: recheck-duplicate
		if duplicate, unknown, err := s.findDuplicate(ctx, session, latest); err != nil || unknown || duplicate != "" {
			return nil, false
		}
	}
	if before.Fault != nil {
		// The cancel does not depend on the task's state.
		return nil, true
	}
	look = new(s.look(ctx, session, latest))
	return look, latest.StillJustified(*look) // safeguard: recheck-look
}

// settle saves the attempt's result. While the same lease stands, no other sweeper has
// looked at the task. So unlike any other look, these are kept after a write conflict.
func (s *Sweeper) settle(ctx context.Context, r *task.Record, attempt task.Attempt) error {
	id, nonce, lease := r.ID, r.Nonce, r.Cancel.Lease
	return store.Retry(func() (err error) {
		if r == nil {
			if r, err = s.tasks.Get(ctx, id); err != nil {
				return err
			}
		}
		if r.Nonce != nonce || r.Cancel.Lease != lease {
			return nil
		}
		r.Settle(attempt)
		s.trackDenial(ctx, r, attempt.Fault())
		err, r = s.saveLooked(ctx, r), nil
		return err
	})
}
