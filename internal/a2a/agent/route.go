package agent

import (
	"context"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/useby/useby/internal/a2a/limiter"
	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/config"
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

// routeCache caches an agent's route. Concurrent callers share one refresh. A route is
// dropped only when a newer one is found, so an unavailable card cannot block a cancel.
type routeCache struct {
	now     func() time.Time
	timeout time.Duration
	find    func(context.Context) (*route, *failure)

	mu      sync.Mutex
	current *route
	// lastRefresh is when the last refresh ended. suspect is true if a later call suggested
	// that the agent has changed.
	lastRefresh time.Time
	suspect     bool
	refresh     *refresh
}

// refresh is one attempt to find the route. It continues if its caller gives up.
type refresh struct {
	done   chan struct{}
	failed *failure
	// waitUntil is when callers that have an older route stop waiting, in real time.
	waitUntil time.Time
}

func (r *routeCache) get(ctx context.Context) (*route, *failure) {
	r.mu.Lock()
	age := r.now().Sub(r.lastRefresh)
	if r.refresh == nil && (r.current == nil || age >= routeTTL || r.suspect && age >= minRefreshInterval) {
		r.refresh = &refresh{done: make(chan struct{}), waitUntil: time.Now().Add(min(r.timeout/4, time.Second))}
		go r.run(context.WithoutCancel(ctx), r.refresh)
	}
	current, suspect, pending := r.current, r.suspect, r.refresh
	r.mu.Unlock()
	if current != nil && (pending == nil || !suspect) {
		return current, nil
	}

	var stopWaiting <-chan time.Time
	if current != nil {
		stopWaiting = time.After(time.Until(pending.waitUntil))
	}
	failed := &failure{kind: task.FaultUnreachable, health: limiter.Down, text: "the agent's card did not come in time", fix: fixCard}
	select {
	case <-pending.done:
		failed = pending.failed
	case <-stopWaiting:
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		return r.current, nil
	}
	// Return a copy, because callers modify the failure.
	return nil, new(*failed)
}

func (r *routeCache) run(ctx context.Context, pending *refresh) {
	ctx, stop := context.WithTimeout(ctx, r.timeout)
	defer stop()
	found, failed := r.find(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	if failed == nil {
		found.workarounds = new(atomic.Uint32)
		if old := r.current; old != nil && old.url.String() == found.url.String() && old.binding == found.binding && old.version == found.version {
			// The card's own version gets another try, as one old replica may have rejected it.
			found.workarounds.Store(old.workarounds.Load() &^ uint32(otherVersion))
		}
		r.current = found
	}
	r.lastRefresh, r.suspect, r.refresh, pending.failed = r.now(), false, nil, failed
	close(pending.done)
}

// markSuspect causes an early refresh, unless used has already been replaced.
func (r *routeCache) markSuspect(used *route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.suspect = r.suspect || r.current == used
}

// cached returns the current route, or nil if none has been found.
func (r *routeCache) cached() *route {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current
}
