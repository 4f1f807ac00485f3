package agent

import (
	"context"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

const (
	// routeLife is how long a card is trusted while nothing casts doubt on it.
	routeLife = 10 * time.Minute
	// routeRest is the least time between two reads of a card that useby has.
	routeRest = 5 * time.Second
)

// route is where and how an agent takes calls.
type route struct {
	url     *url.URL
	binding config.Binding
	version string
	// tenant is for a task that names none.
	tenant string
	// card and cardURL are nil for an endpoint that the configuration gave.
	card    *reply.Card
	cardURL *url.URL
	// pinned says that the configuration names the version.
	pinned bool
	// learned holds the workarounds that have worked here.
	learned *atomic.Uint32
}

// routes keeps an agent's route, finding it once however many callers ask. A route
// is given up only for a newer one: a card that is down must not stop a cancel.
type routes struct {
	now     func() time.Time
	timeout time.Duration
	find    func(context.Context) (*route, *failure)

	mu      sync.Mutex
	current *route
	// tried is when the last search ended, and doubted whether a call has since
	// suggested that the agent has changed.
	tried   time.Time
	doubted bool
	search  *search
}

// search is one attempt to find the route. It outlives the caller that began it.
type search struct {
	done   chan struct{}
	failed *failure
	// enough is when those who have an older route stop waiting, in real time.
	enough time.Time
}

func (r *routes) get(ctx context.Context) (*route, *failure) {
	r.mu.Lock()
	age := r.now().Sub(r.tried)
	if r.search == nil && (r.current == nil || age >= routeLife || r.doubted && age >= routeRest) {
		r.search = &search{done: make(chan struct{}), enough: time.Now().Add(min(r.timeout/4, time.Second))}
		go r.run(context.WithoutCancel(ctx), r.search)
	}
	current, doubted, s := r.current, r.doubted, r.search
	r.mu.Unlock()
	if current != nil && (s == nil || !doubted) {
		return current, nil
	}

	var enough <-chan time.Time
	if current != nil {
		enough = time.After(time.Until(s.enough))
	}
	failed := &failure{kind: task.FaultUnreachable, health: down, text: "the agent's card did not come in time", fix: fixCard}
	select {
	case <-s.done:
		failed = s.failed
	case <-enough:
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		return r.current, nil
	}
	// Each caller adds to its failure.
	return nil, new(*failed)
}

func (r *routes) run(ctx context.Context, s *search) {
	ctx, stop := context.WithTimeout(ctx, r.timeout)
	defer stop()
	found, failed := r.find(ctx)

	r.mu.Lock()
	defer r.mu.Unlock()
	if failed == nil {
		found.learned = new(atomic.Uint32)
		if old := r.current; old != nil && old.url.String() == found.url.String() && old.binding == found.binding && old.version == found.version {
			// The card's own version gets another try, as one old replica may have rejected it.
			found.learned.Store(old.learned.Load() &^ uint32(otherVersion))
		}
		r.current = found
	}
	r.tried, r.doubted, r.search, s.failed = r.now(), false, nil, failed
	close(s.done)
}

// doubt has the card read again before long, unless used has been replaced already.
func (r *routes) doubt(used *route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.doubted = r.doubted || r.current == used
}

// known returns the route if one has been found, and otherwise nil.
func (r *routes) known() *route {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current
}
