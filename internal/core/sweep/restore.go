package sweep

import (
	"context"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// Rearm may have most of the store to read. Once it is well ahead of the clock it rests
// between runs of records, and leaves the processor to the tasks that are due.
const (
	wellAhead = 2 * task.Minute
	rearmRun  = 128
	rearmRest = 25 * time.Millisecond
)

// RestoreWakeups sets again every alarm that the store says was set, for an alarm clock
// that forgets them when its process ends.
func (s *Sweeper) RestoreWakeups(ctx context.Context) error {
	ahead := 0
	for id, err := range s.tasks.Due(ctx, s.now().Add(store.MaxSweepAhead)) {
		if err != nil {
			return err
		}
		// A record that cannot be read is reported by the scheduled sweep.
		r, err := s.tasks.Get(ctx, id)
		if err != nil || !r.Open() {
			continue
		}
		if store.WakeupScheduled(r) || r.Cancel.Lease != 0 {
			s.tasks.ScheduleWakeup(ctx, r)
		}
		if store.SweepAt(r).Sub(s.now()) < wellAhead {
			continue
		}
		if ahead++; ahead%rearmRun == 0 {
			if err := s.clock.SleepUntil(ctx, s.clock.Now().Add(rearmRest)); err != nil {
				return err
			}
		}
	}
	return nil
}
