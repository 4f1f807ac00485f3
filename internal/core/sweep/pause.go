package sweep

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// pauseTimeout bounds how long FinishPauses can hold up the sweep that follows it.
const pauseTimeout = 5 * time.Second

// FinishPauses finishes each agent's pause or resume that a failure left partial. It
// goes before a scheduled sweep, so that a pause holds that sweep's cancels back.
func (s *Sweeper) FinishPauses(ctx context.Context, agents []string) error {
	ctx, stop := context.WithTimeout(ctx, pauseTimeout)
	defer stop()
	var all errgroup.Group
	all.SetLimit(maxConcurrentReads)
	for _, agent := range agents {
		all.Go(func() error {
			finished, err := s.tasks.FinishPause(ctx, agent)
			if finished {
				s.log.InfoContext(ctx, "finished a partial pause or resume", "agent", agent)
			}
			return err
		})
	}
	return all.Wait()
}
