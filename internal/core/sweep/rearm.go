package sweep

import (
	"context"
	"time"

	"github.com/useby/useby/internal/core/task"
)

// Rearm may have most of the store to read. Once it is well ahead of the clock it rests
// between runs of records, and leaves the processor to the tasks that are due.
const (
	wellAhead = 2 * task.Minute
	rearmRun  = 128
	rearmRest = 25 * time.Millisecond
)

// Rearm sets again every alarm that the store says was set, for an alarm clock
// that forgets them when its process ends.
func (s *Sweeper) Rearm(ctx context.Context) error {
	ahead := 0
	for id, err := range s.ledger.Store.Due(ctx, s.ledger.Now().Add(task.SweepReach)) {
		if err != nil {
			return err
		}
		// A record that cannot be read is reported by the scheduled sweep.
		r, err := s.ledger.Store.Get(ctx, id)
		if err != nil || !r.Open() {
			continue
		}
		if r.Armed() || r.Cancel.Lease != 0 {
			s.ledger.SetAlarm(ctx, r)
		}
		if r.SweepAt().Sub(s.ledger.Now()) < wellAhead {
			continue
		}
		if ahead++; ahead%rearmRun == 0 {
			if err := s.ledger.Clock.SleepUntil(ctx, s.ledger.Clock.Now().Add(rearmRest)); err != nil {
				return err
			}
		}
	}
	return nil
}
