package survey

import (
	"context"
	"errors"
	"time"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/shared/api"
)

const (
	// maxRetries limits the retries of one call.
	maxRetries = 10
	// Without a Retry-After, the backoff doubles between these. The total is longer than a
	// minute, to outlast a per-minute rate limit.
	minBackoff, maxBackoff = 250 * time.Millisecond, 16 * time.Second
)

// Pool is what a survey needs of an agent.Pool.
type Pool interface {
	adopt.Lister
	FindTask(ctx context.Context, agent, taskID string) (adopt.Listed, error)
	WaitForBackoff(ctx context.Context, agent string) bool
}

// retryingPool retries rate-limited calls. A survey saves no position to resume from, so
// it could otherwise never get past a rate limit.
type retryingPool struct{ pool Pool }

func (p retryingPool) ListTasks(ctx context.Context, name string, state api.State, pageToken string) (adopt.Page, error) {
	return retry(ctx, p.pool, name, func() (adopt.Page, error) { return p.pool.ListTasks(ctx, name, state, pageToken) })
}

func (p retryingPool) FindTask(ctx context.Context, name, taskID string) (adopt.Listed, error) {
	return retry(ctx, p.pool, name, func() (adopt.Listed, error) { return p.pool.FindTask(ctx, name, taskID) })
}

func retry[T any](ctx context.Context, pool Pool, name string, call func() (T, error)) (T, error) {
	got, err := call()
	for retries := 0; err != nil && retries < maxRetries && (pool.WaitForBackoff(ctx, name) || backOff(ctx, err, retries)); retries++ {
		got, err = call()
	}
	return got, err
}

// backOff sleeps if err is from a rate limit, and reports whether it slept. Gateways often
// send no Retry-After.
func backOff(ctx context.Context, err error, retries int) bool {
	if _, throttled := errors.AsType[agent.Throttled](err); !throttled {
		return false
	}
	var clock wallclock.System
	return clock.SleepUntil(ctx, clock.Now().Add(min(minBackoff<<retries, maxBackoff))) == nil
}
