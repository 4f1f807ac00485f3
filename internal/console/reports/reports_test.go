package reports

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/useby/useby/internal/testkit/fakelogs"
)

func TestAnOpenTabNeverCausesABuild(t *testing.T) {
	for name, failure := range map[string]error{"after a success": nil, "after a failure": errors.New("no access")} {
		t.Run(name, func(t *testing.T) {
			b, source, clock := newBuilder(t, logsOf(t, fakelogs.Workload(2, 10)))
			source.beforeOpen = func(context.Context) error { return failure }
			check := func(s Status, builds int64) {
				t.Helper()
				if !errors.Is(s.Err, failure) || (s.Body == "") != (failure != nil) || s.Building || source.builds.Load() != builds {
					t.Fatalf("%d builds, want %d; error %v, %d bytes", source.builds.Load(), builds, s.Err, len(s.Body))
				}
			}
			for range 60 {
				check(built(b, everything, false), 1)
				clock.advance(time.Minute)
			}
			check(built(b, everything, true), 2)
			clock.advance(staleAfter + time.Second)
			check(built(b, everything, false), 3)
		})
	}
}

func TestAFailedBuildKeepsTheLastReport(t *testing.T) {
	b, source, clock := newBuilder(t, logsOf(t, fakelogs.Workload(2, 10)))
	good := built(b, everything, false)
	clock.advance(time.Minute)
	source.beforeOpen = func(context.Context) error { return errors.New("no access") }
	if s := built(b, everything, true); s.Err == nil || s.Body != good.Body || !s.BuiltAt.Equal(good.BuiltAt) {
		t.Errorf("error %v, built at %s", s.Err, s.BuiltAt)
	}
	source.beforeOpen = nil
	if s := built(b, everything, true); s.Err != nil || !s.BuiltAt.Equal(clock.Now()) {
		t.Errorf("error %v, built at %s", s.Err, s.BuiltAt)
	}
}

func TestBuildsQueueAndStopWithTheContext(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	opened, blocked := 0, make(chan struct{})
	source := &watchedSource{Source: logsOf(t, fakelogs.Workload(2, 10)), beforeOpen: func(ctx context.Context) error {
		if opened++; opened == 2 {
			close(blocked)
			<-ctx.Done()
		}
		return ctx.Err()
	}}
	b := New(ctx, source, new(testClock))
	b.Get(everything, false)
	<-blocked
	if s := b.Get(everything, true); !s.Building || s.Done != 1 || s.Total < 2 {
		t.Errorf("the running build is %+v", s)
	}
	for i := 1; i <= maxQueued; i++ {
		s := b.Get(Request{Period: time.Duration(i)}, false)
		if fits := i < maxQueued; s.Building != fits || errors.Is(s.Err, ErrBusy) == fits {
			t.Errorf("build %d is %+v", i, s)
		}
	}
	stop()
	b.Wait()
	if s := b.Get(everything, true); s.Building || !errors.Is(s.Err, context.Canceled) || source.builds.Load() != 1 {
		t.Errorf("after %d builds: %+v", source.builds.Load(), s)
	}
}

func TestOnlyAReportThatNobodyWatchesIsEvicted(t *testing.T) {
	b, _, clock := newBuilder(t, fakelogs.Memory{})
	for i := range maxCached {
		built(b, Request{Period: time.Duration(i)}, false)
	}
	if s := built(b, everything, false); !errors.Is(s.Err, ErrBusy) {
		t.Fatalf("got %+v", s)
	}
	clock.advance(watchedFor)
	b.Get(Request{}, false)
	if s := built(b, everything, false); s.Body == "" || len(b.entries) != maxCached || b.Get(Request{}, false).Body == "" {
		t.Errorf("error %v, with %d cached", s.Err, len(b.entries))
	}
}
