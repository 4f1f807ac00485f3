//go:build analytics

package cli

import (
	"context"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/useby/useby/internal/aws/athena"
	"github.com/useby/useby/internal/core/compact"
	"github.com/useby/useby/internal/local/logfolder"
	"github.com/useby/useby/internal/testkit/fakelogs"
)

// pausingBucket calls pause once, when half of one call's files have been deleted.
type pausingBucket struct {
	compact.Bucket
	calls int
	pause func()
}

func (b *pausingBucket) Delete(ctx context.Context, keys []string) error {
	if b.calls--; b.calls == 0 {
		if err := b.Bucket.Delete(ctx, keys[:len(keys)/2]); err != nil {
			return err
		}
		b.pause()
	}
	return b.Bucket.Delete(ctx, keys)
}

func TestAnalyticsCompactionChangesNoAnswer(t *testing.T) {
	dir, files := t.TempDir(), fakelogs.Memory{}
	if err := allCases().WriteInWindows(t.Context(), files, 2*time.Hour, fakelogs.Forever); err != nil {
		t.Fatal(err)
	}
	if err := files.Save(dir); err != nil {
		t.Fatal(err)
	}
	f := newTrinoFixture(t, dir)
	f.window = []string{"--since", "2026-03-02"}
	answers := func() map[string][][]string {
		all := map[string][][]string{}
		for _, q := range athena.Queries() {
			var flags []string
			if q.TakesContext {
				flags = []string{"--context-id", awkwardContext}
			}
			if all[q.Name] = f.query(q.Name, flags...); len(all[q.Name]) == 0 {
				t.Errorf("%s has no rows", q.Name)
			}
		}
		return all
	}
	want, wantReport := answers(), f.report("0.95")
	counts := map[string]int{"before": wantReport.Files}
	check := func(when string) {
		for name, got := range answers() {
			if !reflect.DeepEqual(got, want[name]) {
				t.Errorf("%s, %s gives\n%q, want\n%q", when, name, got, want[name])
			}
		}
		got := f.report("0.95")
		if counts[when], got.Files = got.Files, wantReport.Files; !reflect.DeepEqual(got, wantReport) {
			t.Errorf("%s, the report differs", when)
		}
	}

	// At the pause some days are compact, one is half deleted, and the rest have every row twice.
	bucket := &pausingBucket{Bucket: logfolder.Bucket(dir), calls: 8, pause: func() { check("while deleting") }}
	compactor := compact.New(bucket, slog.New(slog.DiscardHandler))
	for _, when := range []string{"after merging", "after deleting"} {
		if _, err := compactor.Run(t.Context(), time.Now().Add(compact.Grace+time.Minute)); err != nil {
			t.Fatal(err)
		}
		check(when)
	}
	if days := int(fakelogs.TwoWeeks / (24 * time.Hour)); len(counts) != 4 || counts["after deleting"] != 2*days {
		t.Errorf("the numbers of files were %v", counts)
	}
}
