package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/testkit/storetest"
)

// bucket records the folder of each file. Writes to the folders in failing return an
// error, and writes to hanging block.
type bucket struct {
	failing, hanging string
	folders          []string
	savedRaw         []string
}

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	switch top, _, _ := strings.Cut(key, "/"); {
	case strings.Contains(b.failing, top):
		return errors.New("S3 is down")
	case top == b.hanging:
		<-ctx.Done()
		return ctx.Err()
	case top == "unreadable":
		b.savedRaw = append(b.savedRaw, string(data))
	}
	b.folders = append(b.folders, path.Dir(key))
	return nil
}

func insert(sequence int, image string) string {
	return fmt.Sprintf(`{"eventName": "INSERT", "dynamodb": {"ApproximateCreationDateTime": 1772442000, "SequenceNumber": "%d", "NewImage": %s}}`, sequence, image)
}

func TestBatches(t *testing.T) {
	record, err := store.Encode(storetest.Record(t, "quotes", "one"))
	if err != nil {
		t.Fatal(err)
	}
	const (
		pause, damaged     = `{"id": {"S": "pause-0-quotes"}}`, `{"record": {"S": "{"}}`
		events, unreadable = "events/dt=2100-01-01", "unreadable/dt=2026-03-02"
	)
	good := fmt.Sprintf(`{"record": {"S": %q}}`, record)
	mixed := []string{insert(1, pause), insert(2, damaged), insert(3, good), insert(4, damaged), insert(5, good)}

	for _, c := range []struct {
		name     string
		records  []string
		bucket   bucket
		folders  []string
		savedRaw []string
		reply    string
	}{
		{name: "a batch without events writes nothing", records: mixed[:1], reply: "[] <nil>"},
		{
			name: "unreadable records are saved, and block nothing", records: mixed,
			folders: []string{events, unreadable, unreadable}, savedRaw: []string{mixed[1], mixed[3]}, reply: "[] <nil>",
		},
		{
			name: "a value that is not a record is saved under today's date", records: []string{`7`, mixed[2]},
			folders: []string{events, "unreadable/dt=2000-01-01"}, savedRaw: []string{`7`}, reply: "[] <nil>",
		},
		{
			name: "a failed write is retried from its first event", records: mixed, bucket: bucket{failing: "events"},
			folders: []string{unreadable}, savedRaw: mixed[1:2], reply: "[{3}] <nil>",
		},
		{name: "a record that was not saved is retried", records: mixed, bucket: bucket{failing: "unreadable"}, folders: []string{events}, reply: "[{2}] <nil>"},
		{name: "the earlier of two failures counts", records: mixed, bucket: bucket{failing: "events unreadable"}, reply: "[{2}] <nil>"},
		{name: "a write that hangs fails before the timeout", records: mixed[2:], bucket: bucket{hanging: "events"}, reply: "[{3}] <nil>"},
		{name: "without a sequence number the whole batch fails", records: []string{`7`}, bucket: bucket{failing: "unreadable"}, reply: "[] S3 is down"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				invocation, stop := context.WithTimeout(t.Context(), time.Minute)
				defer stop()
				var logged strings.Builder
				handler := newHandler(&c.bucket, wallclock.System{}, slog.New(slog.NewTextHandler(&logged, nil)))
				reply, err := handler(invocation, []byte(`{"Records": [`+strings.Join(c.records, ", ")+`]}`))

				if got := fmt.Sprint(reply.BatchItemFailures, err); got != c.reply || invocation.Err() != nil {
					t.Errorf("got %s, want %s; the invocation: %v", got, c.reply, invocation.Err())
				}
				if !slices.Equal(c.bucket.folders, c.folders) || !slices.Equal(c.bucket.savedRaw, c.savedRaw) {
					t.Errorf("wrote to %q and saved %q; want %q and %q", c.bucket.folders, c.bucket.savedRaw, c.folders, c.savedRaw)
				}
				if got := strings.Count(logged.String(), "level=ERROR"); got != len(c.savedRaw)+len(reply.BatchItemFailures) {
					t.Errorf("want an error logged for each record saved and each failure, got:\n%s", &logged)
				}
			})
		})
	}
}
