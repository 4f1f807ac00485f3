package sweep

import (
	"context"
	"time"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

// rereading is a way to read a task again. A part is noise only if it changes at every
// read: a heartbeat can fall between two reads, but not between each of several.
type rereading struct {
	times int
	gap   time.Duration
}

var (
	// quickly leaves just time for a coarse clock at the agent to move on.
	quickly = rereading{3, 20 * time.Millisecond}
	// eachSecond is for artifacts, since a signed URL holds the time in whole seconds.
	eachSecond = rereading{2, time.Second}
)

const artifacts task.Parts = 1 << task.PartArtifacts

// reread finds out whether the changes that a look shows are noise, where that matters.
func (s *Sweeper) reread(ctx context.Context, line Session, r *task.Record, look task.Look) task.Reread {
	suspects, until := r.PossibleNoise(look)
	if suspects == 0 {
		return task.NotReread
	}
	ctx, stop := context.WithTimeout(ctx, min(until.Sub(s.now()), task.DurationOf(line.Timeout()+eachSecond.gap*time.Duration(eachSecond.times))).Std())
	defer stop()
	switch noise, err := FindNoise(ctx, s.clock, line, refOf(r), look.Snapshot, suspects); {
	case err != nil:
		return task.NotReread
	case noise == suspects:
		return task.RereadNoise
	}
	return task.RereadReal
}

// FindNoise reads a task several times in quick succession, and returns those of the
// suspects that changed at every read. last is the read just before.
func FindNoise(ctx context.Context, clock wallclock.Clock, line Session, ref TaskRef, last task.Snapshot, suspects task.Parts) (task.Parts, error) {
	changing := func(how rereading, parts task.Parts) (task.Parts, error) {
		growing := true
		for n := 0; n < how.times && parts != 0; n++ {
			if err := clock.SleepUntil(ctx, clock.Now().Add(how.gap)); err != nil {
				return 0, err
			}
			sight, fault := line.GetTask(ctx, ref)
			if fault != nil {
				return 0, fault
			}
			parts, growing = parts&sight.Digests.Diff(last.Digests), growing && sight.ArtifactBytes > last.ArtifactBytes
			last = sight
		}
		if growing {
			// A model can stream faster than useby reads.
			parts &^= artifacts
		}
		return parts, nil
	}
	noise, err := changing(quickly, suspects)
	if err != nil {
		return 0, err
	}
	signed, err := changing(eachSecond, suspects&^noise&artifacts)
	return noise | signed, err
}
