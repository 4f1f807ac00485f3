package sweep

import (
	"context"
	"time"

	"github.com/useby/useby/internal/ledger"
	"github.com/useby/useby/internal/task"
)

const (
	// rereads is how many reads in a row a part must change at to be noise. A heartbeat
	// can fall between two reads, but not between each of several.
	rereads = 3
	// rereadGap lets a coarse clock at the agent move on between two reads.
	rereadGap = 20 * time.Millisecond
)

// reread finds out whether the changes that a look shows are noise, where that matters.
func (s *Sweeper) reread(ctx context.Context, line Line, r *task.Record, look task.Look) task.Reread {
	suspects, until := r.Suspects(look)
	if suspects == 0 {
		return task.NotReread
	}
	ctx, stop := context.WithTimeout(ctx, min(until.Sub(s.ledger.Now()), task.SpanOf(line.Timeout())).Std())
	defer stop()
	switch noise, err := FindNoise(ctx, s.ledger.Clock, line, refOf(r), look.Sight, suspects); {
	case err != nil:
		return task.NotReread
	case noise == suspects:
		return task.RereadNoise
	}
	return task.RereadReal
}

// FindNoise reads a task several times in quick succession, and returns those of the
// suspects that changed at every read. last is the read just before.
func FindNoise(ctx context.Context, clock ledger.Clock, line Line, ref Ref, last task.Sight, suspects task.Parts) (task.Parts, error) {
	for n := 0; n < rereads && suspects != 0; n++ {
		if err := clock.SleepUntil(ctx, clock.Now().Add(rereadGap)); err != nil {
			return 0, err
		}
		sight, fault := line.GetTask(ctx, ref)
		if fault != nil {
			return 0, fault
		}
		suspects, last = suspects&sight.NoiseSince(last), sight
	}
	return suspects, nil
}
