package local

import (
	"context"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

const (
	// sweepEvery can be far shorter than on AWS, since an idle sweep is one seek.
	sweepEvery = 2 * time.Second
	// sweepFor bounds the time in which one sweep takes up tasks, so that a slow
	// agent's backlog cannot keep the next sweep from setting the others' alarms.
	sweepFor = 30 * time.Second
	// recordEvery keeps the promise of a row within five seconds, in few files.
	recordEvery = 2 * time.Second
	expireEvery = 10 * time.Second
)

// startJobs runs what AWS's schedule, stream mapping and TTL would.
func (s *Server) startJobs(ctx context.Context, cfg *config.Config) {
	reserve := sweep.Budget(cfg.LongestTimeout())
	s.jobs.Go(func() { s.report(ctx, "restoring alarms", s.sweeper.RestoreWakeups(ctx)) })
	s.every(ctx, sweepEvery, "the scheduled sweep", func(ctx context.Context) error {
		ctx, stop := context.WithTimeout(ctx, sweepFor+reserve)
		defer stop()
		_, err := s.sweeper.RunScheduled(ctx, reserve)
		return err
	})
	s.every(ctx, recordEvery, "writing the log", s.record)
	s.every(ctx, expireEvery, "deleting old tasks", func(ctx context.Context) error {
		return s.store.Expire(ctx, task.At(time.Now()))
	})
}

// startAdoption gives each adopting agent a job of its own, so that one with a long
// list holds up no other.
func (s *Server) startAdoption(ctx context.Context, cfg *config.Config) {
	adopter := adopt.New(cfg, s.tasks, s.agents, wallclock.System{}, s.log)
	for name, agent := range cfg.Agents {
		if agent.AdoptEvery != 0 {
			s.every(ctx, min(agent.AdoptEvery, sweepEvery), "adoption", func(ctx context.Context) error {
				return adopter.RunAgent(ctx, name, 0)
			})
		}
	}
}

// every runs a job now and then at each period. A failure is reported, and the
// next run tries again.
func (s *Server) every(ctx context.Context, period time.Duration, name string, job func(context.Context) error) {
	s.jobs.Go(func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for ctx.Err() == nil {
			s.report(ctx, name, job(ctx))
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
	})
}

func (s *Server) report(ctx context.Context, job string, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.ErrorContext(ctx, job+" failed", "error", err)
	}
}
