// Package ledger is the one way that records are changed: a conditional write,
// and then an alarm for the time that the write made the task due.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// Alarm asks for a task to be swept when it is due. It carries no state: one that
// is lost, late or doubled changes no result.
type Alarm struct {
	ID  string    `json:"id"`
	Due task.Time `json:"due"`
	// Agent and Urgent choose the alarm's queue and group, and need not be delivered.
	Agent  string `json:"-"`
	Urgent bool   `json:"-"`
}

// Alarms is an alarm clock.
type Alarms interface {
	// Set tries to have the alarm delivered to a sweeper at its due time, which is
	// at most task.AlarmReach away. An urgent one may come up to a second early, and
	// any other up to a second late.
	Set(ctx context.Context, alarm Alarm) error
}

// Ledger joins a store to an alarm clock.
type Ledger struct {
	Store  store.Store
	Alarms Alarms
	Clock  Clock
	Log    *slog.Logger
}

// Now returns the time in the rules' unit.
func (l *Ledger) Now() task.Time { return task.At(l.Clock.Now()) }

// Save is store.Store's Save, and sets the task's alarm if it needs one.
func (l *Ledger) Save(ctx context.Context, r *task.Record) error {
	needsAlarm := r.Open() && !r.Armed() && r.Due.Sub(l.Now()) <= task.AlarmReach
	if needsAlarm {
		r.Alarm = r.Due
	}
	if err := l.Store.Save(ctx, r); err != nil {
		return err
	}
	if needsAlarm {
		l.SetAlarm(ctx, r)
	}
	return nil
}

// SetAlarm sets an alarm for a saved record. A failure is only logged, since the
// scheduled sweep finds a task whose alarm never rang.
func (l *Ledger) SetAlarm(ctx context.Context, r *task.Record) {
	if err := l.Alarms.Set(ctx, Alarm{ID: r.ID, Due: r.Due, Agent: r.Agent, Urgent: r.Urgent()}); err != nil {
		l.Log.WarnContext(ctx, "alarm not set; the scheduled sweep will pick the task up", "id", r.ID, "error", err)
	}
}

// mostTries bounds Retry. Each conflict means that another write succeeded, so
// only a crowd of writers on one task can reach it.
const mostTries = 50

// Retry runs a read, change and save until it gets through without a conflict.
func Retry(attempt func() error) error {
	var err error
	for range mostTries {
		if err = attempt(); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("gave up after %d tries: %w", mostTries, err)
}
