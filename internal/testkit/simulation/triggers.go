package simulation

import (
	"context"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
)

const (
	// invocationTimeout is how long a function may run.
	invocationTimeout = 2 * time.Minute
	// A message that fails is delivered again after visibilityTimeout, up to maxDeliveries times
	// in all.
	visibilityTimeout = 30 * time.Second
	maxDeliveries     = 3
)

// fakeQueues is SQS, which delays by whole seconds. The wake-up for a deadline is rounded
// down, and the one for a routine look is rounded up.
type fakeQueues struct{}

func (fakeQueues) Schedule(ctx context.Context, wakeup store.Wakeup) error {
	j := takeTurn(ctx, wakeup.ID)
	wait := wakeup.Due.Sub(task.At(j.Now()))
	if !wakeup.Urgent {
		wait += task.Second - 1
	}
	delay := min(max(wait, 0), store.MaxWakeupDelay).Std().Truncate(time.Second)
	message := store.Wakeup{ID: wakeup.ID, Due: wakeup.Due}
	return j.write(ctx, func() error {
		if j.plan.noQueues || j.inject(messageLost, j.label) {
			return nil
		}
		if j.inject(messageLate, j.label) {
			delay += j.faultDelay()
		}
		j.deliver(message, delay, 1)
		if j.inject(messageDuplicated, j.label) {
			j.deliver(message, delay+pick(j.random, 0, j.latency(), j.faultDelay()), 1)
		}
		return nil
	})
}

func (s *simulator) deliver(wakeup store.Wakeup, delay time.Duration, delivery int) {
	s.after(delay, func() {
		s.invokeSweeper(func(ctx context.Context, j *job) error {
			j.tracef(j.label, "gets the wake-up of %s for %.3f", s.tasks[wakeup.ID].Name, wakeup.Due.Std().Sub(start).Seconds())
			return j.sweeper.Wake(ctx, wakeup)
		}, func() {
			if delivery < maxDeliveries {
				s.deliver(wakeup, visibilityTimeout, delivery+1)
			}
		})
	})
}

// everyMinute is the schedule. The recorder also runs no more often than this, because
// compressing log files is the slowest part of a run.
func (s *simulator) everyMinute() {
	if s.finished() {
		return
	}
	if !s.inject(tickLost, "schedule") {
		s.tick()
		if s.inject(tickDuplicated, "schedule") {
			s.after(pick(s.random, 0, s.latency(), s.faultDelay()), s.tick)
		}
	}
	s.maybeRecord()
	s.after(time.Minute, s.everyMinute)
}

func (s *simulator) tick() {
	s.invokeSweeper(func(ctx context.Context, j *job) error {
		summary, err := j.sweeper.RunScheduled(ctx, sweep.Budget(s.plan.timeout))
		takeTurn(ctx, "summary")
		s.reached["the scheduled sweep schedules a wake-up"] += summary.Scheduled
		s.reached["the scheduled sweep takes an overdue task"] += summary.Overdue
		return err
	}, func() {})
}

// invokeSweeper runs work on a random sweeper.
func (s *simulator) invokeSweeper(work func(context.Context, *job) error, failed func()) {
	p, limit := pick(s.random, s.sweepers...), invocationTimeout
	if s.inject(shortOfTime, p.name) {
		limit = sweep.Budget(s.plan.timeout) + s.between(0, 2*time.Second) - time.Second
	}
	p.invoke(limit, work, func(j *job, err error) {
		if err != nil {
			s.tracef(j.label, "fails: %v", err)
			failed()
		}
	})
}
