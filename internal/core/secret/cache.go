package secret

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/useby/useby/internal/core/refresh"
)

const (
	// cacheTTL is how long a value is used before it is read again.
	cacheTTL = 5 * time.Minute
	// retryAfter is how long to wait after a failed read.
	retryAfter = 5 * time.Second
	// fetchTimeout limits one read. A read continues after its caller has given up.
	fetchTimeout = 10 * time.Second
	// maxRefreshWait is how long callers wait for a read before they use the older value.
	maxRefreshWait = 2 * time.Second
)

// Cache is a Source that caches another. It reads each secret once every cacheTTL, however
// many callers ask, and returns the last good value while the source cannot be read.
type Cache struct {
	now func() time.Time

	mu      sync.Mutex
	source  Source
	entries map[string]*refresh.Value[string]
}

// NewCache returns a cache in front of source.
func NewCache(source Source, now func() time.Time) *Cache {
	return &Cache{source: source, now: now, entries: map[string]*refresh.Value[string]{}}
}

// Secret implements Source.
func (c *Cache) Secret(ctx context.Context, ref string) (string, error) {
	value, err := c.entry(ref).Get(ctx)
	if errors.Is(err, refresh.ErrPending) {
		return "", fmt.Errorf("secret %q was not read in time: %w", ref, ctx.Err())
	}
	return value, err
}

func (c *Cache) entry(ref string) *refresh.Value[string] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[ref] == nil {
		source := c.source
		read := func(ctx context.Context, began time.Time) refresh.Result[string] {
			value, err := source.Secret(ctx, ref)
			if err != nil {
				return refresh.Result[string]{Err: err, Withdrawn: errors.As(err, new(contentError)), RefreshAt: c.now().Add(retryAfter)}
			}
			return refresh.Result[string]{Value: value, RefreshAt: began.Add(cacheTTL)}
		}
		c.entries[ref] = &refresh.Value[string]{Fetch: read, Timeout: fetchTimeout, MaxWait: maxRefreshWait, SuspectWhenDue: true, Now: c.now}
	}
	return c.entries[ref]
}

// Invalidate makes the next call read the secret again. Call it when the value was rejected.
// If that read fails, the old value is still returned.
func (c *Cache) Invalidate(ref string) { c.entry(ref).Suspect(0) }

// TakeOver switches to the source of next, and to the values that next has read. Other
// values are kept with their source, for calls that are still in flight.
func (c *Cache) TakeOver(next *Cache) {
	c.mu.Lock()
	defer c.mu.Unlock()
	next.mu.Lock()
	defer next.mu.Unlock()
	c.source = next.source
	maps.Copy(c.entries, next.entries)
}
