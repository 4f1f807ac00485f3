package lambda

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// ErrThrottled means that the account had no free execution.
var ErrThrottled = errors.New("the account's concurrency limit was reached")

// throttleBackoff is how long a trigger waits before it retries a throttled invocation.
const throttleBackoff = time.Second

// Account is the concurrency that functions share. A nil Account has no limit.
type Account struct {
	// Limit is the most invocations that may run at once, or zero for any number.
	Limit   int64
	running atomic.Int64
}

// enter takes an execution, and reports whether there was one.
func (a *Account) enter() bool {
	for a != nil {
		running := a.running.Load()
		if a.Limit > 0 && running >= a.Limit {
			return false
		}
		if a.running.CompareAndSwap(running, running+1) {
			break
		}
	}
	return true
}

func (a *Account) leave() {
	if a != nil {
		a.running.Add(-1)
	}
}

// InvokeWithRetries is Invoke for a schedule or an event source mapping, which try again
// after a throttle.
func InvokeWithRetries[Reply, Event any](ctx context.Context, f *Function, event Event) (Reply, error) {
	for {
		reply, err := Invoke[Reply](ctx, f, event)
		if !errors.Is(err, ErrThrottled) {
			return reply, err
		}
		select {
		case <-time.After(throttleBackoff):
		case <-ctx.Done():
			return reply, err
		}
	}
}
