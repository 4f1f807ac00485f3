package stats

import (
	"context"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/core/compact"
	"github.com/useby/useby/internal/local/logfolder"
	"github.com/useby/useby/internal/testkit/fakelogs"
	"github.com/useby/useby/shared/policy"
)

// While the first day is both in its sources and in a merged file, its limit must not outvote
// the second day's.
func TestCountsAreTheSameThroughoutCompaction(t *testing.T) {
	stage, files := fakelogs.Workload(5, 60), fakelogs.Memory{}
	for day, tasks := range []int{10, 15} {
		for range tasks {
			stage.Run(fakelogs.Script{
				Agent: "own", PolicyName: "p", Policy: fakelogs.Cancelling(policy.TTL, time.Hour), Periods: fakelogs.Works(time.Second),
				After: time.Duration(day) * 24 * time.Hour, TTL: time.Duration(day+1) * time.Minute,
			})
		}
	}
	if err := stage.Write(t.Context(), files, 10); err != nil {
		t.Fatal(err)
	}
	newFolder := func() string {
		dir := t.TempDir()
		if err := files.Save(dir); err != nil {
			t.Fatal(err)
		}
		return dir
	}
	count := func(dir string, progress logscan.Progress) *Stats {
		got, err := Read(t.Context(), logscan.Folder(dir), Selection{}, progress)
		if err != nil {
			t.Fatal(err)
		}
		got.Files = 0
		return got
	}
	compactAll := func(dir string, step func()) {
		compactor := compact.New(logfolder.Bucket(dir), slog.New(slog.DiscardHandler))
		compactor.Rest = func(context.Context) error { step(); return nil }
		deleted := 0
		for range 2 {
			result, err := compactor.Run(t.Context(), time.Now().Add(compact.Grace+time.Minute))
			if deleted += result.Deleted; err != nil {
				t.Error(err)
			}
		}
		if deleted < len(files)/2 {
			t.Errorf("only %d of %d files were deleted", deleted, len(files))
		}
	}
	ignore := func(int, int) {}
	dir := newFolder()
	want := count(dir, ignore)

	compactAll(dir, func() {
		if !reflect.DeepEqual(count(dir, ignore), want) {
			t.Fatal("the counts differ between two steps of the compactor")
		}
	})
	// These readers are so slow that everything happens between two of their files.
	for _, after := range []int{1, len(files) / 2} {
		dir := newFolder()
		got := count(dir, func(done, _ int) {
			if done == after {
				compactAll(dir, func() {})
			}
		})
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the counts differ when the logs are compacted after file %d", after)
		}
	}
}
