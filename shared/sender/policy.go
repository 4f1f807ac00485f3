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

// policyCacheTTL is how long a policy, or a failure to fetch it, is cached.
const policyCacheTTL = 30 * time.Second

// policyInfo is what the sender needs to know about useby's policy and clock.
type policyInfo struct {
	// known is false until useby has answered.
	known bool
	// clockLag is a lower bound on how far this machine's clock is behind useby's.
	clockLag time.Duration
	// ttl is the limit of the policy's ttl clock, if it has one.
	ttl     time.Duration
	durable bool
	// lenient is true if useby would not cancel at the use-by time. The agent must not be
	// told the time then, or it would stop the task despite a shadow policy, a ladder or a
	// pause.
	lenient bool
}

type policyCache struct {
	fetching singleflight.Group

	mu      sync.Mutex
	info    policyInfo
	expires time.Time
}

// currentPolicy returns the cached policy, or fetches it. Concurrent callers share one fetch.
func (i *Interceptor) currentPolicy(ctx context.Context) policyInfo {
	if i.useby == nil {
		return policyInfo{known: true}
	}
	cache := &i.policies
	cache.mu.Lock()
	last, fresh := cache.info, time.Now().Before(cache.expires)
	cache.mu.Unlock()
	if fresh {
		return last
	}
	fetched := cache.fetching.DoChan("", func() (any, error) {
		ctx := context.WithoutCancel(ctx)
		bounded, stop := context.WithTimeout(ctx, i.options.Timeout)
		defer stop()
		info, err := i.fetchPolicy(bounded)
		if err != nil {
			// Keep the settings that protect a task. Drop the ttl, which may have been raised since.
			info = last
			info.ttl = 0
			i.options.OnError(ctx, fmt.Errorf("could not read the policy of agent %q: %w", i.agent, err))
		}
		cache.mu.Lock()
		defer cache.mu.Unlock()
		cache.info, cache.expires = info, time.Now().Add(policyCacheTTL)
		return info, nil
	})
	select {
	case result := <-fetched:
		return result.Val.(policyInfo)
	case <-ctx.Done():
		return last
	}
}

func (i *Interceptor) fetchPolicy(ctx context.Context) (policyInfo, error) {
	info := policyInfo{known: true}
	ctx = lag.Measure(ctx, &info.clockLag)
	agents, err := i.useby.Agents(ctx)
	if err != nil {
		return policyInfo{}, err
	}
	agent, err := findAgent(agents, i.agent)
	if err != nil {
		return policyInfo{}, err
	}
	policies, err := i.useby.Policies(ctx)
	if err != nil {
		return policyInfo{}, err
	}
	byName := map[string]policy.Policy{}
	for _, p := range policies {
		byName[p.Name] = p.Policy
	}
	name := cmp.Or(i.options.Policy, agent.Policy)
	p, found := byName[name]
	if !found {
		return policyInfo{}, fmt.Errorf("useby has no policy %q", name)
	}

	rule := p.Clocks[policy.TTL]
	info.ttl = time.Duration(rule.Limit)
	// An agent whose own policy is durable takes no other kind.
	info.durable = p.Durable || byName[agent.Policy].Durable
	info.lenient = agent.Paused || agent.Partial != "" || p.Shadow || len(rule.Then) > 0 && rule.Then[0].Action != policy.Cancel
	return info, nil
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
