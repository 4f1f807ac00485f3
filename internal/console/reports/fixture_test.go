package reports

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/testkit/fakelogs"
)

var everything = Request{AllAgents: true}

// testClock moves only when a test advances it, or a build rests.
type testClock struct{ elapsed, rested atomic.Int64 }

func (c *testClock) Now() time.Time {
	return fakelogs.Start.Add(fakelogs.TwoWeeks + time.Duration(c.elapsed.Load()))
}

func (c *testClock) advance(d time.Duration) { c.elapsed.Add(int64(d)) }

func (c *testClock) SleepUntil(ctx context.Context, t time.Time) error {
	rest := t.Sub(c.Now())
	c.rested.Add(int64(rest))
	c.advance(rest)
	return ctx.Err()
}

// watchedSource counts builds, and calls beforeOpen, if it is set, before it opens a file.
type watchedSource struct {
	logscan.Source
	builds     atomic.Int64
	beforeOpen func(context.Context) error
}

func (s *watchedSource) List(ctx context.Context, folder, from, to string) ([]string, error) {
	if folder == "unreadable" {
		s.builds.Add(1)
	}
	return s.Source.List(ctx, folder, from, to)
}

func (s *watchedSource) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if s.beforeOpen != nil {
		if err := s.beforeOpen(ctx); err != nil {
			return nil, err
		}
	}
	return s.Source.Open(ctx, key)
}

func logsOf(t *testing.T, stage *fakelogs.Generator) fakelogs.Memory {
	t.Helper()
	files := fakelogs.Memory{}
	if err := stage.Write(t.Context(), files, 20); err != nil {
		t.Fatal(err)
	}
	return files
}

func newBuilder(t *testing.T, logs logscan.Source) (*Builder, *watchedSource, *testClock) {
	source, clock := &watchedSource{Source: logs}, new(testClock)
	b := New(t.Context(), source, clock)
	t.Cleanup(b.Wait)
	return b, source, clock
}

// built returns the status once any build that the request starts has ended.
func built(b *Builder, r Request, rebuild bool) Status {
	b.Get(r, rebuild)
	b.Wait()
	return b.Get(r, false)
}
