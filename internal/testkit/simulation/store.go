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

// faultyStore is the table as a process sees it, with faults.
type faultyStore struct{ store.Store }

func (s faultyStore) Get(ctx context.Context, id string) (*task.Record, error) {
	j := takeTurn(ctx, id)
	var r *task.Record
	err := j.call(ctx, func() (err error) {
		if r, err = s.Store.Get(ctx, id); err == nil {
			j.tracef(j.label, "reads %s v%d", r.TaskID, r.Version)
		}
		return err
	})
	if err != nil {
		j.readFailed = j.readFailed || !errors.Is(err, store.ErrNotFound)
		return nil, err
	}
	return r, nil
}

func (s faultyStore) Save(ctx context.Context, r *task.Record) error {
	return takeTurn(ctx, r.ID).save(ctx, r, s.Store.Save)
}

func (s faultyStore) SaveUnlessPaused(ctx context.Context, r *task.Record) error {
	return takeTurn(ctx, r.ID).save(ctx, r, s.Store.SaveUnlessPaused)
}

func (j *job) save(ctx context.Context, r *task.Record, save func(context.Context, *task.Record) error) error {
	// A copy is sent, so that the writer's record is unchanged if the write reports failure.
	sent, oracleSession := r.Clone(), j.sessions[r.ID]
	if onlyTells(j.versions[r.Version], r) {
		// A scheduled sweep can tell a child while it also has a session with it.
		oracleSession = nil
	}
	if j.request != nil {
		j.request.ReadFailed = j.readFailed
	}
	err := j.write(ctx, func() error {
		before := j.versions[sent.Version]
		if err := save(ctx, sent); err != nil {
			j.count(err.Error())
			j.tracef(j.label, "cannot write %s over v%d: %v", sent.TaskID, sent.Version, err)
			return err
		}
		j.versions[sent.Version] = sent
		j.afterWrite(before, sent, oracleSession)
		if j.inject(falseConflict, j.label) {
			return store.ErrConflict
		}
		return nil
	})
	if err == nil {
		if store.MarkSaved(r, sent.Version); oracleSession != nil {
			j.oracle.WriteAcknowledged(oracleSession)
		}
	} else if errors.Is(err, store.ErrConflict) && oracleSession != nil && !oracleSession.Committed {
		// The sweeper discards its look, so its next write may have no look before it.
		delete(j.sessions, r.ID)
	}
	return err
}

// afterWrite tells the oracle about a stored write, and may start a race against it.
func (j *job) afterWrite(replaced, r *task.Record, oracleSession *oracle.Session) {
	t, view := j.tasks[r.ID], taskview.Of(r)
	if t == nil {
		j.oracle.Reportf(oracle.SecretsKept, "a task of %q was stored, which is not a configured agent", r.Agent)
		return
	}
	before, _ := t.View()
	if j.traced {
		j.tracef(j.label, "writes %s v%d: %s", t.Name, r.Version, describeWrite(before, view))
	}
	j.countTreeCases(t, replaced, r)
	switch {
	case j.request != nil:
		j.oracle.CallerWrote(j.request, view)
	case oracleSession == nil:
		j.oracle.SweeperWrote(&oracle.Session{Task: t.Task}, view)
	case j.oracle.SweeperWrote(oracleSession, view):
		j.maybeFreezeAfterCommit(t)
		j.maybeRace(t)
	case before.Phase == api.PhaseCanceling && view.Phase == api.PhaseWatching:
		j.maybeRace(t)
	}
	if before.OrphanedAt.IsZero() && !view.OrphanedAt.IsZero() {
		j.maybeRace(t)
	}
	if !r.Open() && j.chance(.3) {
		j.deleteWhenExpired(t, r)
	}
}

// maybeFreezeAfterCommit freezes a sweeper that has just committed a cancel. Meanwhile other
// sweepers may take the task over, and callers may try to keep it alive.
func (j *job) maybeFreezeAfterCommit(t *agentTask) {
	if j.inject(freezeAfterCommit, j.label) {
		length := j.between(0, sweep.Budget(j.plan.timeout))
		j.frozenUntil = time.Now().Add(length)
		for range 2 {
			j.after(j.between(0, length), j.tick)
		}
		if j.chance(j.plan.raceChance) {
			j.sendAfter(j.between(0, length/2), t, pick(j.random,
				oracle.Request{Verb: oracle.LookSoon}, oracle.Request{Verb: oracle.Reapply, Registration: api.Registration{Policy: "durable"}}))
		}
	}
}

// deleteWhenExpired deletes a closed record once it has expired, as DynamoDB's TTL does.
func (s *simulator) deleteWhenExpired(t *agentTask, closed *task.Record) {
	s.after(time.Until(closed.ExpiresAt().Std()), func() {
		if r, err := s.table.Get(context.Background(), t.id); err == nil && r.Version == closed.Version {
			s.count("a closed task is deleted")
			s.remove(t)
		}
	})
}

// maybeUpgrade removes a record's digests, as if the first release had made its last look.
func (s *simulator) maybeUpgrade(t *agentTask) {
	r, err := s.table.Get(context.Background(), t.id)
	if err != nil || r.LastObserved.Digests == nil || r.Cancel.Lease != 0 || !s.inject(upgraded, "table") {
		return
	}
	r.LastObserved.Digests, r.LastObserved.Recent = nil, task.RecentChange{}
	if s.table.Save(context.Background(), r) == nil {
		s.versions[r.Version] = r
		t.Upgraded()
	}
}

func (s *simulator) remove(t *agentTask) {
	s.tracef("table", "deletes %s", t.Name)
	s.table.Delete(t.id, task.At(time.Now()))
	s.oracle.Removed(t.Task)
}

// describeWrite describes a write for the trace.
func describeWrite(before, after api.Task) string {
	text := fmt.Sprintf("%s, %s", after.Phase, after.State)
	if after.Phase == api.PhaseClosed {
		text += ", " + string(after.Outcome)
	} else {
		text += fmt.Sprintf(", due at %.3f", after.NextLookAt.Sub(start).Seconds())
	}
	if after.CancelAttempts > before.CancelAttempts {
		text += fmt.Sprintf(", commits attempt %d", after.CancelAttempts)
	}
	if before.OrphanedAt.IsZero() && !after.OrphanedAt.IsZero() {
		text += fmt.Sprintf(", orphaned at %.3f", after.OrphanedAt.Sub(start).Seconds())
	}
	added := after.History
	for i, e := range after.History {
		if len(before.History) > 0 && e == before.History[len(before.History)-1] {
			added = after.History[i+1:]
		}
	}
	for _, e := range added {
		if text += " +" + string(e.Type); e.Clock != "" {
			text += "(" + string(e.Clock) + ")"
		}
	}
	return text
}

func (s faultyStore) Due(ctx context.Context, until task.Time) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		j := takeTurn(ctx, "index")
		var ids []string
		err := j.call(ctx, func() error {
			if !j.inject(staleIndex, j.label) {
				j.index = nil
				for id, err := range s.Store.Due(ctx, until) {
					if err != nil {
						return err
					}
					j.index = append(j.index, id)
				}
			}
			ids = j.index
			j.tracef(j.label, "finds %d in the index", len(ids))
			return nil
		})
		if err != nil {
			yield("", err)
			return
		}
		for _, id := range ids {
			// Giving up the turn lets the goroutine that was started for the previous id make its first call.
			if takeTurn(ctx, "index"); !yield(id, nil) {
				return
			}
		}
	}
}

func (s faultyStore) SetPause(ctx context.Context, agent string, p store.Pause) error {
	j := takeTurn(ctx, "pause")
	return j.write(ctx, func() error {
		j.tracef(j.label, "writes the %s of %s", j.request.Verb, agent)
		j.oracle.PauseWrote(j.request)
		return s.Store.SetPause(ctx, agent, p)
	})
}

func (s faultyStore) Pause(ctx context.Context, agent string) (p store.Pause, err error) {
	err = takeTurn(ctx, "pause of "+agent).call(ctx, func() (err error) {
		p, err = s.Store.Pause(ctx, agent)
		return err
	})
	return p, err
}

func (s faultyStore) Note(ctx context.Context, name string) (data []byte, version int64, err error) {
	err = takeTurn(ctx, name).call(ctx, func() (err error) {
		data, version, err = s.Store.Note(ctx, name)
		return err
	})
	return data, version, err
}

func (s faultyStore) SaveNote(ctx context.Context, name string, data []byte, version int64) (int64, error) {
	var saved int64
	err := takeTurn(ctx, name).write(ctx, func() (err error) {
		saved, err = s.Store.SaveNote(ctx, name, data, version)
		return err
	})
	return saved, err
}
