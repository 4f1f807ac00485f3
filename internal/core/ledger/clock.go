package ledger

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

// SystemClock is the machine's clock.
type SystemClock struct{}

// Now implements Clock.
func (SystemClock) Now() time.Time { return time.Now() }

// SleepUntil implements Clock.
func (SystemClock) SleepUntil(ctx context.Context, t time.Time) error {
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
