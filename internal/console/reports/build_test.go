package reports

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/core/compact"
	"github.com/useby/useby/internal/local/logfolder"
	"github.com/useby/useby/internal/testkit/fakelogs"
)

func TestAFolderWithNoLogsHasNoTasks(t *testing.T) {
	b, _, _ := newBuilder(t, logscan.Folder(t.TempDir()))
	if s := built(b, everything, false); s.Err != nil || !strings.Contains(string(s.Body), "No tasks to report on") {
		t.Errorf("got %+v", s)
	}
}

func TestAPeriodEndsAtTheBuild(t *testing.T) {
	b, _, _ := newBuilder(t, logsOf(t, fakelogs.Workload(2, 50)))
	if s := built(b, Request{AllAgents: true, Period: 24 * time.Hour}, false); !strings.Contains(string(s.Body), "since 15 Mar 2026 00:00 UTC") {
		t.Errorf("got %+v", s)
	}
}

func TestCompactionDuringABuildLosesNothing(t *testing.T) {
	dir := t.TempDir()
	if err := logsOf(t, fakelogs.Workload(2, 100)).Save(dir); err != nil {
		t.Fatal(err)
	}
	b, source, _ := newBuilder(t, logscan.Folder(dir))
	// The footer counts the files.
	want, _, _ := strings.Cut(string(built(b, everything, false).Body), "<footer>")
	deleted := 0
	compactAll := sync.OnceValue(func() error {
		for range 2 {
			result, err := compact.New(logfolder.Bucket(dir), slog.New(slog.DiscardHandler)).Run(t.Context(), time.Now().Add(compact.Grace+time.Minute))
			if deleted += result.Deleted; err != nil {
				return err
			}
		}
		return nil
	})
	source.beforeOpen = func(context.Context) error { return compactAll() }
	s := built(b, everything, true)
	if got, _, _ := strings.Cut(string(s.Body), "<footer>"); s.Err != nil || deleted == 0 || got != want {
		t.Errorf("with %d files deleted: %+v", deleted, s)
	}
}

func TestTooManyTasksEndABuild(t *testing.T) {
	b, _, _ := newBuilder(t, logsOf(t, fakelogs.Workload(2, 50)))
	b.maxTasks = 10
	if s := built(b, everything, false); !errors.Is(s.Err, stats.ErrTooLarge) || s.Body != "" {
		t.Errorf("got %+v", s)
	}
	if s := built(b, Request{}, false); s.Err != nil {
		t.Errorf("hidden tasks count towards the limit: %v", s.Err)
	}
}

func TestABuildRestsAsLongAsItWorks(t *testing.T) {
	files := logsOf(t, fakelogs.Workload(2, 50))
	b, source, clock := newBuilder(t, files)
	source.beforeOpen = func(context.Context) error {
		clock.advance(workSlice)
		return nil
	}
	built(b, everything, false)
	if got, want := time.Duration(clock.rested.Load()), time.Duration(len(files))*workSlice; got != want {
		t.Errorf("it rested for %s, want %s", got, want)
	}
}
