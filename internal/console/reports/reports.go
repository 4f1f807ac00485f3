// Package reports builds the console's reports in the background, and caches them.
package reports

import (
	"context"
	"errors"
	"html/template"
	"sync"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/core/wallclock"
)

const (
	// staleAfter is how long nobody must ask for a report before asking builds it again. A tab
	// that stays visible keeps asking, so it never causes a build.
	staleAfter = 10 * time.Minute
	// watchedFor is how long after a Get a report cannot be evicted. Otherwise open tabs could
	// evict each other's reports, and build them for ever. The report's page asks once a minute.
	watchedFor = 2 * time.Minute

	maxQueued = 8
	maxCached = 32
)

// ErrBusy means that no build was started, because the queue or the cache is full. A later Get
// tries again.
var ErrBusy = errors.New("too many other reports are in use; try again in a few minutes")

// Status is the latest report for a request, and the progress of the next.
type Status struct {
	// Body is empty until a build has succeeded. It needs report.ScopedStyles.
	Body template.HTML
	// BuiltAt is when the build of Body began to read the logs.
	BuiltAt time.Time
	// Building is true while a build is queued or running.
	Building bool
	// Done out of Total is the fraction read. Total is zero until the files have been listed.
	// They count files only for AllAgents.
	Done, Total int
	// Err is why the latest build failed. Body is then that of an earlier one, if any.
	Err error
}

// Builder builds one report at a time.
type Builder struct {
	ctx      context.Context
	source   logscan.Source
	clock    wallclock.Clock
	maxTasks int

	mu      sync.Mutex
	entries map[key]*entry
	// queue starts with the build that is running. A goroutine works on it unless it is empty.
	queue   []*entry
	emptied sync.Cond
}

type entry struct {
	request Request
	status  Status
	// used is when it was last asked for, or when its build ended if that is later.
	used time.Time
}

// New returns a builder whose builds stop when ctx ends. It reads nothing until Get is called.
func New(ctx context.Context, source logscan.Source, clock wallclock.Clock) *Builder {
	b := &Builder{ctx: ctx, source: source, clock: clock, maxTasks: maxTasks, entries: map[key]*entry{}}
	b.emptied.L = &b.mu
	return b
}

// Wait returns once no build is queued or running.
func (b *Builder) Wait() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.queue) > 0 {
		b.emptied.Wait()
	}
}

// Get returns the latest report for a request, without waiting. It starts a build if the request
// is new, if nobody has made it for ten minutes, or if rebuild is set, unless one is under way.
func (b *Builder) Get(r Request, rebuild bool) Status {
	r = r.normalised()
	k, now := r.key(), b.clock.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	e, cached := b.entries[k]
	if !cached {
		e = &entry{request: r}
	}
	if due := !cached || rebuild || now.Sub(e.used) > staleAfter; due && !e.status.Building {
		if err := b.admit(cached, now); err != nil {
			refused := e.status
			refused.Err = err
			return refused
		}
		b.entries[k] = e
		b.enqueue(e)
	}
	e.used = now
	return e.status
}

// admit makes room for one more build, or returns why it cannot.
func (b *Builder) admit(cached bool, now time.Time) error {
	if err := b.ctx.Err(); err != nil {
		return err
	}
	if len(b.queue) >= maxQueued {
		return ErrBusy
	}
	if cached || len(b.entries) < maxCached {
		return nil
	}
	var oldest *entry
	for _, e := range b.entries {
		if !e.status.Building && (oldest == nil || e.used.Before(oldest.used)) {
			oldest = e
		}
	}
	if oldest == nil || now.Sub(oldest.used) < watchedFor {
		return ErrBusy
	}
	delete(b.entries, oldest.request.key())
	return nil
}

func (b *Builder) enqueue(e *entry) {
	e.status.Building, e.status.Err = true, nil
	if b.queue = append(b.queue, e); len(b.queue) == 1 {
		go b.work(e)
	}
}

func (b *Builder) work(e *entry) {
	for e != nil {
		began := b.clock.Now()
		body, err := b.build(e.request, began, func(done, total int) {
			b.mu.Lock()
			defer b.mu.Unlock()
			e.status.Done, e.status.Total = done, total
		})
		e = b.finish(Status{Body: body, BuiltAt: began, Err: err})
	}
}

// finish stores the result of the running build, and returns the next entry to build, if any.
func (b *Builder) finish(result Status) *entry {
	now := b.clock.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.queue[0]
	if result.Err != nil {
		result.Body, result.BuiltAt = e.status.Body, e.status.BuiltAt
	}
	e.status, e.used = result, now
	if b.queue = b.queue[1:]; len(b.queue) > 0 {
		return b.queue[0]
	}
	b.emptied.Broadcast()
	return nil
}
