package simulation

import (
	"context"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
)

const (
	// invocation is how long a function may run.
	invocation = 2 * time.Minute
	// A message that fails is delivered again after visibility, and in the end given up on.
	visibility     = 30 * time.Second
	mostDeliveries = 3
)

// queues is SQS, which delays by whole seconds: a deadline's message comes early,
// and a look's late.
type queues struct{}

func (queues) Schedule(ctx context.Context, alarm store.Wakeup) error {
	j := enter(ctx, alarm.ID)
	wait := alarm.Due.Sub(task.At(j.Now()))
	if !alarm.Urgent {
		wait += task.Second - 1
	}
	delay := min(max(wait, 0), store.MaxWakeupDelay).Std().Truncate(time.Second)
	message := store.Wakeup{ID: alarm.ID, Due: alarm.Due}
	return j.write(ctx, func() error {
		if j.plan.noQueues || j.strikes(messageLost, j.who) {
			return nil
		}
		if j.strikes(messageLate, j.who) {
			delay += j.delay()
		}
		j.deliver(message, delay, 1)
		if j.strikes(messageDoubled, j.who) {
			j.deliver(message, delay+pick(j.dice, 0, j.hop(), j.delay()), 1)
		}
		return nil
	})
}

func (w *world) deliver(alarm store.Wakeup, delay time.Duration, delivery int) {
	w.after(delay, func() {
		w.sweep(func(ctx context.Context, j *job) error {
			j.say(j.who, "gets the alarm of %s for %.3f", w.tasks[alarm.ID].Name, alarm.Due.Std().Sub(start).Seconds())
			return j.sweeper.Wake(ctx, alarm)
		}, func() {
			if delivery < mostDeliveries {
				w.deliver(alarm, visibility, delivery+1)
			}
		})
	})
}

// everyMinute is the schedule. It also paces the recorder, as packing the logs'
// files is the dearest thing in a run.
func (w *world) everyMinute() {
	if w.over() {
		return
	}
	if !w.strikes(tickLost, "schedule") {
		w.tick()
		if w.strikes(tickDoubled, "schedule") {
			w.after(pick(w.dice, 0, w.hop(), w.delay()), w.tick)
		}
	}
	w.mayRecord()
	w.after(time.Minute, w.everyMinute)
}

func (w *world) tick() {
	w.sweep(func(ctx context.Context, j *job) error {
		summary, err := j.sweeper.RunScheduled(ctx, sweep.Budget(w.plan.timeout))
		enter(ctx, "summary")
		w.reached["the scheduled sweep sets an alarm"] += summary.Scheduled
		w.reached["the scheduled sweep takes an overdue task"] += summary.Overdue
		return err
	}, func() {})
}

// sweep invokes any sweeper.
func (w *world) sweep(work func(context.Context, *job) error, failed func()) {
	p, limit := pick(w.dice, w.sweepers...), invocation
	if w.strikes(shortOfTime, p.name) {
		limit = sweep.Budget(w.plan.timeout) + w.between(0, 2*time.Second) - time.Second
	}
	p.invoke(limit, work, func(j *job, err error) {
		if err != nil {
			w.say(j.who, "fails: %v", err)
			failed()
		}
	})
}
