// Package wallclock is the source of the current time, which tests replace. A policy's
// clocks, such as ttl and idle, are in package task.
package wallclock

import (
	"context"
	"time"
)

// Clock tells the time and waits for it.
type Clock interface {
	Now() time.Time
	// SleepUntil returns once Now has reached t, or with the context's error.
	SleepUntil(ctx context.Context, t time.Time) error
}

// System is the machine's clock.
type System struct{}

// Now implements Clock.
func (System) Now() time.Time { return time.Now() }

// SleepUntil implements Clock.
func (System) SleepUntil(ctx context.Context, t time.Time) error {
	// Timers ignore the wall clock, which may be set back during the wait.
	for wait := time.Until(t); wait > 0; wait = time.Until(t) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
