package sweep

import (
	"context"
	"time"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

// rereadPlan says how often to read a task again. A part is noise only if it changes at every
// read: a heartbeat can fall between two reads, but not between each of several.
type rereadPlan struct {
	times int
	gap   time.Duration
}

var (
	// quickRereads leaves just time for a coarse clock at the agent to move on.
	quickRereads = rereadPlan{3, 20 * time.Millisecond}
	// slowRereads is for artifacts, since a signed URL holds the time in whole seconds.
	slowRereads = rereadPlan{2, time.Second}
)

const artifacts task.Parts = 1 << task.PartArtifacts

// reread finds out whether the changes that a look shows are noise, where that matters.
func (s *Sweeper) reread(ctx context.Context, session Session, r *task.Record, look task.Look) task.Reread {
	suspects, until := r.PossibleNoise(look)
	if suspects == 0 {
		return task.NotReread
	}
	ctx, stop := context.WithTimeout(ctx, min(until.Sub(s.now()), task.DurationOf(session.Timeout()+slowRereads.gap*time.Duration(slowRereads.times))).Std())
	defer stop()
	switch noise, err := FindNoise(ctx, s.clock, session, refOf(r), look.Snapshot, suspects); {
	case err != nil:
		return task.NotReread
	case noise == suspects:
		return task.RereadNoise
	}
	return task.RereadReal
}

// FindNoise reads a task several times in quick succession, and returns those of the
// suspects that changed at every read. last is the read just before.
func FindNoise(ctx context.Context, clock wallclock.Clock, session Session, ref TaskRef, last task.Snapshot, suspects task.Parts) (task.Parts, error) {
	changing := func(plan rereadPlan, parts task.Parts) (task.Parts, error) {
		growing := true
		for n := 0; n < plan.times && parts != 0; n++ { // safeguard: rereads
			if err := clock.SleepUntil(ctx, clock.Now().Add(plan.gap)); err != nil {
				return 0, err
			}
			snapshot, fault := session.GetTask(ctx, ref)
			if fault != nil {
				return 0, fault
			}
			parts, growing = parts&snapshot.Digests.Diff(last.Digests), growing && snapshot.ArtifactBytes > last.ArtifactBytes
			last = snapshot
		}
		if growing {
			// A model can stream faster than useby reads.
			parts &^= artifacts
		}
		return parts, nil
	}
	noise, err := changing(quickRereads, suspects)
	if err != nil {
		return 0, err
	}
	signed, err := changing(slowRereads, suspects&^noise&artifacts)
	return noise | signed, err
}
