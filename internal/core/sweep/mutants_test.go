package sweep

import (
	"context"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// The safeguard tests in testkit/simulation build these into a broken useby. They are
// here so that the compiler checks them, and a rename reaches them.

// MutantCachedLook repeats the last look at a deadline, instead of asking the agent.
func (s *Sweeper) MutantCachedLook(ctx context.Context, session Session, r *task.Record) task.Look {
	last := r.LastObserved
	if !store.Urgent(r) || last.Digests == nil {
		return s.look(ctx, session, r)
	}
	return task.Look{Began: s.now(), At: s.now(), Snapshot: task.Snapshot{State: last.State, Digests: *last.Digests}}
}

func MutantHasNoAttempt(r *task.Record) bool { return r.Cancel.Last == nil }
