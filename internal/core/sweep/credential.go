package sweep

import (
	"context"
	"errors"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// denialReminderAfter is the least time between escalations of one agent's rejected credential.
const denialReminderAfter = task.Day

// denial is an agent's note of which task escalated its rejected credential, and when.
type denial struct {
	By string    `json:"by,omitempty"`
	At task.Time `json:"at,omitzero"`
}

// trackDenial escalates a rejected credential once for the agent, on the first of
// its tasks to meet it. When that task gets through again, the next rejection is
// escalated too. fault is that of the step's last call, if it failed.
func (s *Sweeper) trackDenial(ctx context.Context, r *task.Record, fault *task.Fault) {
	denied := fault != nil && fault.Kind == task.FaultDenied && r.Open() && !r.Muted
	if !denied && (fault != nil || r.DenialEscalatedAt == 0) {
		return
	}
	// The step's own write matters more than this, so it goes ahead regardless.
	if err := s.updateDenial(ctx, r, fault); err != nil && !errors.Is(err, store.ErrConflict) {
		s.log.WarnContext(ctx, "a rejected credential could not be noted", "id", r.ID, "agent", r.Agent, "error", err)
	}
}

func (s *Sweeper) updateDenial(ctx context.Context, r *task.Record, fault *task.Fault) error {
	note, err := store.ReadNote[denial](ctx, s.tasks, "denial-"+r.Agent)
	if err != nil {
		return err
	}
	now := s.now()
	if fault == nil {
		if r.ClearDenial(); note.Value.By != r.ID {
			return nil
		}
		note.Value = denial{}
		return note.Save(ctx)
	}
	if now.Sub(note.Value.At) >= denialReminderAfter {
		note.Value = denial{By: r.ID, At: now}
		if err := note.Save(ctx); err != nil {
			return err
		}
	}
	// The note is saved before the record, so a retry of a lost write escalates again.
	if note.Value.By == r.ID && r.DenialEscalatedAt < note.Value.At {
		r.EscalateDenial(now, fault)
	}
	return nil
}
