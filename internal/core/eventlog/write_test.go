package eventlog_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/testkit/fakelogs"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// overnightTask plays a task that is created a minute before midnight, and expires after
// it.
func overnightTask() *fakelogs.Generator {
	stage := new(fakelogs.Generator)
	stage.Run(fakelogs.Script{
		Agent: "quotes", PolicyName: "fresh", Policy: policy.Builtin()["fresh"], ContextID: "<a>\n\"é\"",
		After: 24*time.Hour - time.Minute, Periods: fakelogs.Works(time.Hour), Lag: 40 * time.Millisecond,
	})
	return stage
}

func writeLogs(t *testing.T, stage *fakelogs.Generator, batchSizes ...int) fakelogs.Memory {
	t.Helper()
	files := fakelogs.Memory{}
	if err := stage.Write(t.Context(), files, batchSizes...); err != nil {
		t.Fatal(err)
	}
	return files
}

// rows reads the files whose keys start with a prefix, in order of key.
func rows[Row eventlog.Outcome | eventlog.Event](t *testing.T, files fakelogs.Memory, prefix string) (all []Row) {
	t.Helper()
	for _, key := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		some, err := eventlog.ReadRows[Row](bytes.NewReader(files[key]))
		if err != nil {
			t.Fatalf("%s: %v", key, err)
		}
		all = append(all, some...)
	}
	return all
}

func TestEachRowGoesInItsOwnDay(t *testing.T) {
	files := writeLogs(t, overnightTask(), 100)
	var folders []string
	for _, key := range slices.Sorted(maps.Keys(files)) {
		folders = append(folders, path.Dir(key))
		if !regexp.MustCompile(`^\d{6}-[0-9a-f]{20}\.jsonl\.gz$`).MatchString(path.Base(key)) {
			t.Errorf("a file is named %s", key)
		}
	}
	if want := []string{"events/dt=2026-03-02", "events/dt=2026-03-03", "outcomes/dt=2026-03-03"}; !slices.Equal(folders, want) {
		t.Fatalf("got files in %q, want %q", folders, want)
	}
	for day, want := range map[string][]api.EventType{
		"2026-03-02": {api.EventRegistered, api.EventStateChanged},
		"2026-03-03": {api.EventCancelRequested, api.EventClosed},
	} {
		var got []api.EventType
		for _, row := range rows[eventlog.Event](t, files, "events/dt="+day) {
			if got = append(got, row.Type); !strings.HasPrefix(row.At, day) {
				t.Errorf("a row of %s is under %s", row.At, day)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s holds %q, want %q", day, got, want)
		}
	}
}

func TestARetryReplacesItsOwnFilesAndNoOther(t *testing.T) {
	once := writeLogs(t, overnightTask(), 100)
	if twice := writeLogs(t, overnightTask(), 100, 100); !maps.EqualFunc(once, twice, bytes.Equal) {
		t.Errorf("one write made %d files, and the same write twice %d", len(once), len(twice))
	}

	// Both tasks' events fall in the same seconds, so only their rows tell the files apart.
	stage := overnightTask()
	stage.Run(fakelogs.Script{
		Agent: "other", PolicyName: "fresh", Policy: policy.Builtin()["fresh"], After: 24*time.Hour - time.Minute, Periods: fakelogs.Works(time.Hour),
	})
	files := writeLogs(t, stage, 1)
	if outcomes, events := rows[eventlog.Outcome](t, files, eventlog.Outcomes), rows[eventlog.Event](t, files, eventlog.Events); len(outcomes) != 2 || len(events) != 8 {
		t.Errorf("two tasks left %d outcomes and %d events", len(outcomes), len(events))
	}
}

type brokenBucket struct{}

func (brokenBucket) Put(context.Context, string, []byte) error { return io.ErrClosedPipe }

func TestAFailedWriteNamesItsFile(t *testing.T) {
	err := overnightTask().Write(t.Context(), brokenBucket{}, 100)
	if !errors.Is(err, io.ErrClosedPipe) || !strings.Contains(err.Error(), "events/dt=2026-03-02/235900-") {
		t.Errorf("got %v", err)
	}
}

func TestNoEventsMakeNoFile(t *testing.T) {
	if err := eventlog.Write(t.Context(), brokenBucket{}, nil); err != nil {
		t.Error(err)
	}
}

func TestAnUnreadableChangeIsSavedOnceUnderItsDayInUTC(t *testing.T) {
	files, at := fakelogs.Memory{}, time.Date(2026, time.March, 3, 1, 0, 0, 0, time.FixedZone("", 2*60*60))
	for _, raw := range []string{"one", "two", "one"} {
		if err := eventlog.WriteUnreadable(t.Context(), files, at, []byte(raw)); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for key, data := range files {
		got = append(got, path.Dir(key)+" "+string(data))
	}
	slices.Sort(got)
	if want := []string{"unreadable/dt=2026-03-02 one", "unreadable/dt=2026-03-02 two"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATruncatedFileIsAnError(t *testing.T) {
	for key, data := range writeLogs(t, overnightTask(), 100) {
		if _, err := eventlog.ReadRows[eventlog.Event](bytes.NewReader(data[:len(data)-4])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s, truncated: %v", key, err)
		}
	}
}

// logText returns the text of one log.
func logText(t *testing.T, files fakelogs.Memory, log string) string {
	t.Helper()
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasPrefix(key, log) {
			continue
		}
		reader, err := gzip.NewReader(bytes.NewReader(files[key]))
		if err == nil {
			_, err = io.Copy(&text, reader)
		}
		if err != nil {
			t.Fatalf("%s: %v", key, err)
		}
	}
	return text.String()
}
