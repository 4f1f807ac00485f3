package local

import (
	"context"
	"time"

	"github.com/useby/useby/internal/core/compact"
	"github.com/useby/useby/internal/core/wallclock"
)

const (
	// restFactor is how many times as long as it worked the compactor then rests. It therefore
	// takes at most a fifth of one core, and of the disk's time.
	restFactor = 4
	// maxRest keeps a suspended machine, whose time looks like work, from causing a long rest.
	maxRest = time.Minute
)

// compactLogs replaces the compactor function.
func (s *Server) compactLogs(ctx context.Context) error {
	clock, compactor := wallclock.System{}, compact.New(s.recorder.bucket, s.log)
	compactor.Rest = restAfterWork(clock)
	result, err := compactor.Run(ctx, clock.Now())
	s.metrics.Compacted(result.Deleted, err == nil)
	return err
}

// restAfterWork returns a function that waits in proportion to the time since it last returned.
func restAfterWork(clock wallclock.Clock) func(context.Context) error {
	began := clock.Now()
	return func(ctx context.Context) error {
		now := clock.Now()
		err := clock.SleepUntil(ctx, now.Add(min(restFactor*now.Sub(began), maxRest)))
		began = clock.Now()
		return err
	}
}
