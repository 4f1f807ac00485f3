package simulation

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
	"github.com/useby/useby/shared/api"
)

// faultyStore is the table as a process reaches it.
type faultyStore struct{ store.Store }

func (s faultyStore) Get(ctx context.Context, id string) (*task.Record, error) {
	j := enter(ctx, id)
	var r *task.Record
	err := j.call(ctx, func() (err error) {
		if r, err = s.Store.Get(ctx, id); err == nil {
			j.say(j.who, "reads %s v%d", r.TaskID, r.Version)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (s faultyStore) Save(ctx context.Context, r *task.Record) error {
	return enter(ctx, r.ID).save(ctx, r, s.Store.Save)
}

func (s faultyStore) SaveUnlessPaused(ctx context.Context, r *task.Record) error {
	return enter(ctx, r.ID).save(ctx, r, s.Store.SaveUnlessPaused)
}

func (j *job) save(ctx context.Context, r *task.Record, save func(context.Context, *task.Record) error) error {
	// The writer's copy must not learn of a write that it is told has failed.
	sent, visit := r.Clone(), j.visits[r.ID]
	err := j.write(ctx, func() error {
		if err := save(ctx, sent); err != nil {
			j.reach(err.Error())
			j.say(j.who, "cannot write %s over v%d: %v", sent.TaskID, sent.Version, err)
			return err
		}
		j.landed(sent, visit)
		if j.strikes(falseConflict, j.who) {
			return store.ErrConflict
		}
		return nil
	})
	if err == nil {
		if store.MarkSaved(r, sent.Version); visit != nil {
			j.oracle.WriteAcknowledged(visit)
		}
	} else if errors.Is(err, store.ErrConflict) && visit != nil && !visit.Committed {
		// The look is thrown away, and the sweeper's next write may follow no look at all.
		delete(j.visits, r.ID)
	}
	return err
}

// landed shows the oracle a write, and gives others the chance to act on it.
func (j *job) landed(r *task.Record, visit *oracle.Visit) {
	t, view := j.tasks[r.ID], taskview.Of(r)
	if t == nil {
		j.oracle.Broken(oracle.SecretsKept, "a task of %q was stored, which is not a configured agent", r.Agent)
		return
	}
	before, _ := t.Shown()
	if j.traced {
		j.say(j.who, "writes %s v%d: %s", t.Name, r.Version, describe(before, view))
	}
	switch {
	case j.request != nil:
		j.oracle.CallerWrote(j.request, view)
	case visit == nil:
		j.oracle.SweeperWrote(&oracle.Visit{Task: t.Task}, view)
	case j.oracle.SweeperWrote(visit, view):
		j.mayStall(t)
		j.mayMeddle(t)
	case before.Phase == api.PhaseCanceling && view.Phase == api.PhaseWatching:
		j.mayMeddle(t)
	}
	if !r.Open() && j.chance(.3) {
		j.cleanUp(t, r)
	}
}

// mayStall freezes a sweeper that has just committed, and sends rivals after its
// task, and callers who would save it.
func (j *job) mayStall(t *agentTask) {
	if j.strikes(stall, j.who) {
		length := j.between(0, sweep.Budget(j.plan.timeout))
		j.frozenUntil = time.Now().Add(length)
		for range 2 {
			j.after(j.between(0, length), j.tick)
		}
		if j.chance(j.plan.meddling) {
			j.ask(j.between(0, length/2), t, pick(j.dice,
				oracle.Request{Verb: oracle.Nudge}, oracle.Request{Verb: oracle.Reapply, Registration: api.Registration{Policy: "durable"}}))
		}
	}
}

// cleanUp deletes a closed record once it has expired, as DynamoDB's TTL does.
func (w *world) cleanUp(t *agentTask, closed *task.Record) {
	w.after(time.Until(closed.ExpiresAt().Std()), func() {
		if r, err := w.table.Get(context.Background(), t.id); err == nil && r.Version == closed.Version {
			w.reach("a closed task is deleted")
			w.remove(t)
		}
	})
}

// mayUpgrade leaves a record with no digests, as the first release's last look would have.
func (w *world) mayUpgrade(t *agentTask) {
	r, err := w.table.Get(context.Background(), t.id)
	if err != nil || r.LastObserved.Digests == nil || r.Cancel.Lease != 0 || !w.strikes(upgraded, "table") {
		return
	}
	r.LastObserved.Digests, r.LastObserved.Recent = nil, task.RecentChange{}
	if w.table.Save(context.Background(), r) == nil {
		t.Upgraded()
	}
}

func (w *world) remove(t *agentTask) {
	w.say("table", "deletes %s", t.Name)
	w.table.Delete(t.id, task.At(time.Now()))
	w.oracle.Removed(t.Task)
}

// describe says what a write changed.
func describe(before, after api.Task) string {
	text := fmt.Sprintf("%s, %s", after.Phase, after.State)
	if after.Phase == api.PhaseClosed {
		text += ", " + string(after.Outcome)
	} else {
		text += fmt.Sprintf(", due at %.3f", after.NextLookAt.Sub(start).Seconds())
	}
	if after.CancelAttempts > before.CancelAttempts {
		text += fmt.Sprintf(", commits attempt %d", after.CancelAttempts)
	}
	news := after.History
	for i, e := range after.History {
		if len(before.History) > 0 && e == before.History[len(before.History)-1] {
			news = after.History[i+1:]
		}
	}
	for _, e := range news {
		if text += " +" + string(e.Type); e.Clock != "" {
			text += "(" + string(e.Clock) + ")"
		}
	}
	return text
}

func (s faultyStore) Due(ctx context.Context, until task.Time) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		j := enter(ctx, "index")
		var ids []string
		err := j.call(ctx, func() error {
			if !j.strikes(staleIndex, j.who) {
				j.index = nil
				for id, err := range s.Store.Due(ctx, until) {
					if err != nil {
						return err
					}
					j.index = append(j.index, id)
				}
			}
			ids = j.index
			j.say(j.who, "finds %d in the index", len(ids))
			return nil
		})
		if err != nil {
			yield("", err)
			return
		}
		for _, id := range ids {
			// The goroutine that was started for the last id gets to its first effect.
			if enter(ctx, "index"); !yield(id, nil) {
				return
			}
		}
	}
}

func (s faultyStore) SetPause(ctx context.Context, agent string, p store.Pause) error {
	j := enter(ctx, "pause")
	return j.write(ctx, func() error {
		j.say(j.who, "writes the %s of %s", j.request.Verb, agent)
		j.oracle.PauseWrote(j.request)
		return s.Store.SetPause(ctx, agent, p)
	})
}

func (s faultyStore) Pause(ctx context.Context, agent string) (p store.Pause, err error) {
	err = enter(ctx, "pause of "+agent).call(ctx, func() (err error) {
		p, err = s.Store.Pause(ctx, agent)
		return err
	})
	return p, err
}

func (s faultyStore) Note(ctx context.Context, name string) (data []byte, version int64, err error) {
	err = enter(ctx, name).call(ctx, func() (err error) {
		data, version, err = s.Store.Note(ctx, name)
		return err
	})
	return data, version, err
}

func (s faultyStore) SaveNote(ctx context.Context, name string, data []byte, version int64) (int64, error) {
	var saved int64
	err := enter(ctx, name).write(ctx, func() (err error) {
		saved, err = s.Store.SaveNote(ctx, name, data, version)
		return err
	})
	return saved, err
}

// Scan fails, since nothing that enforces a deadline may read the whole table.
func (faultyStore) Scan(context.Context, string, int) (store.Page, error) {
	return store.Page{}, errors.ErrUnsupported
}
