package agent

import (
	"context"
	"errors"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/useby/useby/internal/a2a/limiter"
	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/refresh"
	"github.com/useby/useby/internal/core/task"
)

const (
	// routeTTL is how long a route is cached, unless a call makes it suspect.
	routeTTL = 10 * time.Minute
	// minRefreshInterval is the minimum time between reads of a card that is cached.
	minRefreshInterval = 5 * time.Second
)

// route is where and how an agent takes calls.
type route struct {
	url     *url.URL
	binding config.Binding
	version string
	// tenant is the default for tasks that have none.
	tenant string
	// card and cardURL are nil for an endpoint that the configuration gave.
	card    *reply.Card
	cardURL *url.URL
	// pinned is true if the configuration sets the version.
	pinned bool
	// workarounds holds those that have worked on this route.
	workarounds *atomic.Uint32
}

// routeCache caches an agent's route. A route is dropped only when a newer one is found, so
// an unavailable card cannot block a cancel.
type routeCache struct {
	now     func() time.Time
	timeout time.Duration
	find    func(context.Context) (*route, *failure)

	once  sync.Once
	value *refresh.Value[*route]
}

// routeError carries a failure through the cache.
type routeError struct{ failed failure }

func (e routeError) Error() string { return e.failed.text }

func (r *routeCache) cache() *refresh.Value[*route] {
	r.once.Do(func() {
		r.value = &refresh.Value[*route]{Fetch: r.fetch, Timeout: r.timeout, MaxWait: min(r.timeout/4, time.Second), Now: r.now}
	})
	return r.value
}

func (r *routeCache) fetch(ctx context.Context, began time.Time) refresh.Result[*route] {
	found, failed := r.find(ctx)
	old := r.cached()
	switch {
	case failed == nil:
		found.inherit(old)
		return refresh.Result[*route]{Value: found, RefreshAt: began.Add(routeTTL)}
	case old == nil:
		// The next call tries again. The circuit breaker limits how often.
		return refresh.Result[*route]{Err: routeError{*failed}}
	}
	return refresh.Result[*route]{Err: routeError{*failed}, RefreshAt: r.now().Add(routeTTL)}
}

// inherit keeps the workarounds of the route before, if it led to the same place.
func (r *route) inherit(old *route) {
	r.workarounds = new(atomic.Uint32)
	if old != nil && old.url.String() == r.url.String() && old.binding == r.binding && old.version == r.version {
		// The card's own version gets another try, as one old replica may have rejected it.
		r.workarounds.Store(old.workarounds.Load() &^ uint32(otherVersion))
	}
}

func (r *routeCache) get(ctx context.Context) (*route, *failure) {
	found, err := r.cache().Get(ctx)
	if err == nil {
		return found, nil
	}
	// Each caller gets a copy, because callers modify the failure.
	if cause, ok := errors.AsType[routeError](err); ok {
		return nil, &cause.failed
	}
	return nil, &failure{kind: task.FaultUnreachable, health: limiter.Down, text: "the agent's card did not come in time", fix: fixCard}
}

// markSuspect causes an early refresh, unless used has already been replaced.
func (r *routeCache) markSuspect(used *route) {
	if r.cached() == used {
		r.cache().Suspect(minRefreshInterval)
	}
}

// cached returns the current route, or nil if none has been found.
func (r *routeCache) cached() *route { return r.cache().Last() }
