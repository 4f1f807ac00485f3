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
	// mostWaits is how often one call of a survey waits for the agent.
	mostWaits = 10
	// Where the agent does not say how long, the wait doubles between these. In all
	// that outlasts a limit by the minute.
	shortestWait, longestWait = 250 * time.Millisecond, 16 * time.Second
)

// Pool is what a survey needs of an agent.Pool.
type Pool interface {
	adopt.Lister
	FindTask(ctx context.Context, agent, taskID string) (adopt.Listed, error)
	WaitForBackoff(ctx context.Context, agent string) bool
}

// patient repeats a call that the agent put off. A survey keeps no place to carry
// on from, so it would otherwise never get past a rate limit.
type patient struct{ pool Pool }

func (p patient) ListTasks(ctx context.Context, name string, state api.State, pageToken string) (adopt.Page, error) {
	return repeat(ctx, p.pool, name, func() (adopt.Page, error) { return p.pool.ListTasks(ctx, name, state, pageToken) })
}

func (p patient) FindTask(ctx context.Context, name, taskID string) (adopt.Listed, error) {
	return repeat(ctx, p.pool, name, func() (adopt.Listed, error) { return p.pool.FindTask(ctx, name, taskID) })
}

func repeat[T any](ctx context.Context, pool Pool, name string, call func() (T, error)) (T, error) {
	got, err := call()
	for waits := 0; err != nil && waits < mostWaits && (pool.WaitForBackoff(ctx, name) || backOff(ctx, err, waits)); waits++ {
		got, err = call()
	}
	return got, err
}

// backOff waits if err is a rate limit's, and reports whether it did. Gateways often
// send no Retry-After.
func backOff(ctx context.Context, err error, waits int) bool {
	if _, throttled := errors.AsType[agent.Throttled](err); !throttled {
		return false
	}
	var clock wallclock.System
	return clock.SleepUntil(ctx, clock.Now().Add(min(shortestWait<<waits, longestWait))) == nil
}
