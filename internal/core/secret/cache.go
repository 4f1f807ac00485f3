package secret

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// life is how long a value is used before it is read again.
	life = 5 * time.Minute
	// retryAfter is how long a source that failed is left alone.
	retryAfter = 5 * time.Second
	// fetchTime bounds one read, which outlives the caller that began it.
	fetchTime = 10 * time.Second
	// patience is how long a caller waits for a read when an older value would do.
	patience = 2 * time.Second
)

// Cache is a Source that spares another. It reads each secret once every few
// minutes, however many ask, and serves the last good value while the source fails.
type Cache struct {
	source Source
	now    func() time.Time

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	// value is the last good value, and err the last failure while there is none.
	value string
	err   error
	stale time.Time
	// fetching is closed when the read in flight ends; nil if there is none.
	fetching chan struct{}
}

// NewCache returns a cache in front of source.
func NewCache(source Source, now func() time.Time) *Cache {
	return &Cache{source: source, now: now, entries: map[string]*entry{}}
}

// Secret implements Source.
func (c *Cache) Secret(ctx context.Context, name string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[name]
	if e == nil {
		e = &entry{}
		c.entries[name] = e
	}
	if c.now().Before(e.stale) {
		return e.value, e.err
	}
	if e.fetching == nil {
		e.fetching = make(chan struct{})
		go c.fetch(context.WithoutCancel(ctx), name, e)
	}
	var enough <-chan time.Time
	if e.value != "" {
		enough = time.After(patience)
	}

	fetching := e.fetching
	c.mu.Unlock()
	select {
	case <-fetching:
	case <-enough:
	case <-ctx.Done():
	}
	c.mu.Lock()
	if e.value == "" && e.err == nil {
		return "", fmt.Errorf("secret %q was not read in time: %w", name, ctx.Err())
	}
	return e.value, e.err
}

func (c *Cache) fetch(ctx context.Context, name string, e *entry) {
	ctx, stop := context.WithTimeout(ctx, fetchTime)
	defer stop()
	value, err := c.source.Secret(ctx, name)

	c.mu.Lock()
	defer c.mu.Unlock()
	e.stale = c.now().Add(retryAfter)
	if err == nil {
		e.value, e.err, e.stale = value, nil, c.now().Add(life)
	} else if e.value == "" {
		e.err = err
	}
	close(e.fetching)
	e.fetching = nil
}

// Forget has the secret read again when it is next asked for, because its value
// was rejected. Should that read fail, the old value is still served.
func (c *Cache) Forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[name]; e != nil {
		e.stale = time.Time{}
	}
}
