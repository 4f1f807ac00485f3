package secret

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestEnv(t *testing.T) {
	t.Setenv("USEBY_SECRET_PROD_HELP_DESK__2", " value\n")
	if got, err := (Env{}).Secret(t.Context(), "prod/Help-desk.é2"); got != "value" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := (Env{}).Secret(t.Context(), "not-set"); err == nil || !strings.Contains(err.Error(), "USEBY_SECRET_NOT_SET") {
		t.Errorf("got %v, want the variable's name", err)
	}
}

// slowSource is a source with a set latency. It fails if it has no value.
type slowSource struct {
	mu      sync.Mutex
	value   string
	latency time.Duration
	reads   atomic.Int32
}

func (s *slowSource) set(value string, latency time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.value, s.latency = value, latency
}

func (s *slowSource) Secret(ctx context.Context, _ string) (string, error) {
	s.reads.Add(1)
	s.mu.Lock()
	value, latency := s.value, s.latency
	s.mu.Unlock()
	select {
	case <-time.After(latency):
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if value == "" {
		return "", errors.New("down")
	}
	return value, nil
}

func TestCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSource{}
		cache := NewCache(source, time.Now)
		for _, step := range []struct {
			what, source   string
			latency, after time.Duration
			forget         bool
			want           string
			reads          int32
		}{
			{what: "a source that fails", latency: time.Second, reads: 1},
			{what: "is not read again", source: "a", reads: 1},
			{what: "for a little while", source: "a", latency: time.Second, after: retryAfter, want: "a", reads: 2},
			{what: "a value is kept", source: "b", after: cacheTTL - 2*time.Second, want: "a", reads: 2},
			{what: "until it expires", source: "b", after: time.Second, want: "b", reads: 3},
			{what: "or it is forgotten", source: "c", forget: true, want: "c", reads: 4},
			{what: "it outlives a failure", forget: true, want: "c", reads: 5},
			{what: "and a source that hangs", source: "d", latency: time.Hour, after: retryAfter, want: "c", reads: 6},
			{what: "whose read times out", source: "d", after: fetchTimeout + retryAfter, want: "d", reads: 7},
		} {
			source.set(step.source, step.latency)
			<-time.After(step.after)
			if step.forget {
				cache.Invalidate("name")
			}
			start := time.Now()
			var callers sync.WaitGroup
			for range 10 {
				callers.Go(func() {
					if got, err := cache.Secret(t.Context(), "name"); got != step.want || (err == nil) == (got == "") {
						t.Errorf("%s: got %q, %v; want %q", step.what, got, err, step.want)
					}
				})
			}
			callers.Wait()
			if took := time.Since(start); source.reads.Load() != step.reads || took > maxRefreshWait {
				t.Fatalf("%s: %d reads so far, want %d; the callers waited %s", step.what, source.reads.Load(), step.reads, took)
			}
		}
	})
}

func TestOneCallersTimeoutDoesNotFailOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSource{value: "a", latency: 3 * time.Second}
		cache := NewCache(source, time.Now)
		short, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		if _, err := cache.Secret(short, "name"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		if got, err := cache.Secret(t.Context(), "name"); got != "a" || source.reads.Load() != 1 {
			t.Errorf("got %q, %v after %d reads", got, err, source.reads.Load())
		}
	})
}
