// Package refresh caches a value that is fetched over the network: a secret, a token, a
// role's keys or an agent's card.
//
// Concurrent callers share one fetch, which continues if they give up or do not need to
// wait. Lambda freezes that fetch when the invocation ends, and by the next one its timeout
// may have passed or its connection closed. So a fetch that was frozen can still succeed,
// but nobody waits for it, and its failure is forgotten.
package refresh

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrPending means that the caller's context ended before there was a value.
var ErrPending = errors.New("the value did not come in time")

// Result is what a fetch gave: a Value or an Err.
type Result[T any] struct {
	Value T
	Err   error
	// Withdrawn says that Err shows the last value to be wrong, so it is not used again.
	Withdrawn bool
	// RefreshAt is when to fetch again. Until then a failure is not retried.
	RefreshAt time.Time
	// ExpiresAt is when Value becomes unusable. If it is zero, Value is used until a fetch
	// replaces it.
	ExpiresAt time.Time
}

// Value is one cached value. Set its exported fields before the first call.
type Value[T any] struct {
	// Fetch must count a value's lifetime from began, because a reply can lie unread for as
	// long as the process is frozen.
	Fetch func(ctx context.Context, began time.Time) Result[T]
	// Timeout limits one fetch.
	Timeout time.Duration
	// MaxWait is how long after a fetch began a caller will wait for it, if the caller has a
	// usable value that is suspect.
	MaxWait time.Duration
	// SuspectWhenDue makes a value suspect from its RefreshAt. Otherwise it is then replaced
	// in the background.
	SuspectWhenDue bool
	Now            func() time.Time

	mu sync.Mutex
	// good is the last success, or nil. err is the failure that followed it, if any.
	good    *Result[T]
	err     error
	suspect bool
	// fetchedAt is when the last fetch ended, or began if it was frozen.
	fetchedAt, refreshAt time.Time
	running              *fetch
}

// Get returns the value, and fetches it if it is due. It returns an error only if there is
// no usable value.
func (v *Value[T]) Get(ctx context.Context) (T, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for {
		now := v.Now()
		due, usable := !now.Before(v.refreshAt), v.usable(now)
		mustWait := !usable || v.suspect || due && v.SuspectWhenDue
		if mustWait {
			v.abandonFrozen(now)
		}
		if due && v.running == nil {
			v.start(ctx, now)
		}
		f := v.running
		if f == nil || !mustWait {
			return v.result(usable)
		}

		v.mu.Unlock()
		ended := f.wait(ctx, usable)
		v.mu.Lock()
		switch {
		case ended && !f.frozen:
			// A new value is returned however short its life.
			return v.result(v.err == nil || v.usable(v.Now()))
		case ended && ctx.Err() == nil:
			continue
		case v.usable(v.Now()):
			return v.result(true)
		}
		var none T
		return none, ErrPending
	}
}

func (v *Value[T]) usable(now time.Time) bool {
	return v.good != nil && (v.good.ExpiresAt.IsZero() || now.Before(v.good.ExpiresAt))
}

func (v *Value[T]) result(usable bool) (value T, err error) {
	if usable || v.err == nil {
		return v.good.Value, nil
	}
	return value, v.err
}

// Last returns the last value that was fetched, even if it has expired. It is zero if there
// is none.
func (v *Value[T]) Last() (value T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.good != nil {
		value = v.good.Value
	}
	return value
}

// Suspect asks for a fetch, no sooner than minInterval after the last one. If that fetch is
// slow or fails, the value is still used.
func (v *Value[T]) Suspect(minInterval time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.abandonFrozen(v.Now())
	v.suspect = true
	if at := v.fetchedAt.Add(minInterval); at.Before(v.refreshAt) {
		v.refreshAt = at
	}
}

// Expire makes the value unusable, so that the next call waits for a new one.
func (v *Value[T]) Expire() {
	v.mu.Lock()
	defer v.mu.Unlock()
	now := v.Now()
	v.abandonFrozen(now)
	v.refreshAt = time.Time{}
	if v.good != nil {
		v.good.ExpiresAt = now
	}
}

func (v *Value[T]) abandonFrozen(now time.Time) {
	if f := v.running; f != nil && f.beat(now) {
		f.end()
		v.running = nil
	}
}

func (v *Value[T]) start(ctx context.Context, began time.Time) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), v.Timeout)
	f := &fetch{cancel: cancel, done: make(chan struct{}), lastBeat: began, waitUntil: time.Now().Add(v.MaxWait)}
	v.running = f
	go f.heartbeat(&v.mu, v.Now)
	go func() { v.finish(f, began, v.Fetch(ctx, began)) }()
}

func (v *Value[T]) finish(f *fetch, began time.Time, result Result[T]) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.running != f {
		return
	}
	at := v.Now()
	frozen := f.beat(at)
	f.end()
	v.running = nil
	if frozen && result.Err != nil {
		return
	}
	if frozen {
		at = began
	}
	if result.Err == nil {
		v.good = &result
	} else if result.Withdrawn {
		v.good = nil
	}
	v.err, v.suspect, v.fetchedAt, v.refreshAt = result.Err, false, at, result.RefreshAt
}
