package sender

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/internal/lag"
	"github.com/useby/useby/shared/policy"
)

// termsLast is how long an answer from useby is used, or the lack of one.
const termsLast = 30 * time.Second

// terms is what useby's policy and clock mean for a message.
type terms struct {
	// known is false until useby has answered.
	known bool
	// behind is how far this machine's clock is sure to be behind useby's.
	behind time.Duration
	// ttl is the limit of the policy's ttl clock, if it has one.
	ttl     time.Duration
	durable bool
	// lenient says that useby would not cancel at the use-by time. An agent that was
	// told the time would, and so defeat a shadow policy, a ladder or a pause.
	lenient bool
}

type termsCache struct {
	fetching singleflight.Group

	mu    sync.Mutex
	terms terms
	until time.Time
}

// currentTerms asks useby unless it was asked lately. Callers at one moment share a wait.
func (i *Interceptor) currentTerms(ctx context.Context) terms {
	if i.useby == nil {
		return terms{known: true}
	}
	cache := &i.terms
	cache.mu.Lock()
	last, fresh := cache.terms, time.Now().Before(cache.until)
	cache.mu.Unlock()
	if fresh {
		return last
	}
	fetched := cache.fetching.DoChan("", func() (any, error) {
		ctx := context.WithoutCancel(ctx)
		bounded, stop := context.WithTimeout(ctx, i.options.Timeout)
		defer stop()
		t, err := i.fetchTerms(bounded)
		if err != nil {
			// What spared a task still does, but an old ttl may since have been raised.
			t = last
			t.ttl = 0
			i.options.OnError(ctx, fmt.Errorf("could not read the policy of agent %q: %w", i.agent, err))
		}
		cache.mu.Lock()
		defer cache.mu.Unlock()
		cache.terms, cache.until = t, time.Now().Add(termsLast)
		return t, nil
	})
	select {
	case result := <-fetched:
		return result.Val.(terms)
	case <-ctx.Done():
		return last
	}
}

func (i *Interceptor) fetchTerms(ctx context.Context) (terms, error) {
	t := terms{known: true}
	ctx = lag.Measure(ctx, &t.behind)
	agents, err := i.useby.Agents(ctx)
	if err != nil {
		return terms{}, err
	}
	agent, err := findAgent(agents, i.agent)
	if err != nil {
		return terms{}, err
	}
	policies, err := i.useby.Policies(ctx)
	if err != nil {
		return terms{}, err
	}
	byName := map[string]policy.Policy{}
	for _, p := range policies {
		byName[p.Name] = p.Policy
	}
	name := cmp.Or(i.options.Policy, agent.Policy)
	p, found := byName[name]
	if !found {
		return terms{}, fmt.Errorf("useby has no policy %q", name)
	}

	rule := p.Clocks[policy.TTL]
	t.ttl = time.Duration(rule.Limit)
	// An agent whose own policy is durable takes no other kind.
	t.durable = p.Durable || byName[agent.Policy].Durable
	t.lenient = agent.Paused || agent.Partial != "" || p.Shadow || len(rule.Then) > 0 && rule.Then[0].Action != policy.Cancel
	return t, nil
}

// findAgent picks the agent that a registration with this name or url would go to.
func findAgent(agents []api.Agent, given string) (api.Agent, error) {
	if i := slices.IndexFunc(agents, func(a api.Agent) bool { return a.Name == given }); i >= 0 {
		return agents[i], nil
	}
	agents = slices.DeleteFunc(agents, func(a api.Agent) bool {
		return strings.TrimRight(a.URL, "/") != strings.TrimRight(given, "/")
	})
	switch len(agents) {
	case 0:
		return api.Agent{}, errors.New("useby has no such agent, or none that this caller may use")
	case 1:
		return agents[0], nil
	}
	return api.Agent{}, errors.New("several agents have that url; give the name of one")
}
