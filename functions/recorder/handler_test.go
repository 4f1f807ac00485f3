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

// bucket notes the folder of each file. Writes under down fail, and those under
// hung never end.
type bucket struct {
	down, hung string
	folders    []string
	setAside   []string
}

func (b *bucket) Put(ctx context.Context, key string, data []byte) error {
	switch top, _, _ := strings.Cut(key, "/"); {
	case strings.Contains(b.down, top):
		return errors.New("S3 is down")
	case top == b.hung:
		<-ctx.Done()
		return ctx.Err()
	case top == "unreadable":
		b.setAside = append(b.setAside, string(data))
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
		setAside []string
		reply    string
	}{
		{name: "no news writes nothing", records: mixed[:1], reply: "[] <nil>"},
		{
			name: "the unreadable are kept, and block nothing", records: mixed,
			folders: []string{events, unreadable, unreadable}, setAside: []string{mixed[1], mixed[3]}, reply: "[] <nil>",
		},
		{
			name: "what is not even a record is kept under today", records: []string{`7`, mixed[2]},
			folders: []string{events, "unreadable/dt=2000-01-01"}, setAside: []string{`7`}, reply: "[] <nil>",
		},
		{
			name: "a failed log comes again from its first event", records: mixed, bucket: bucket{down: "events"},
			folders: []string{unreadable}, setAside: mixed[1:2], reply: "[{3}] <nil>",
		},
		{name: "a record that was not kept comes again", records: mixed, bucket: bucket{down: "unreadable"}, folders: []string{events}, reply: "[{2}] <nil>"},
		{name: "the earlier of two failures counts", records: mixed, bucket: bucket{down: "events unreadable"}, reply: "[{2}] <nil>"},
		{name: "a write that hangs is a failure, in time", records: mixed[2:], bucket: bucket{hung: "events"}, reply: "[{3}] <nil>"},
		{name: "without a sequence number the whole batch fails", records: []string{`7`}, bucket: bucket{down: "unreadable"}, reply: "[] S3 is down"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				invocation, stop := context.WithTimeout(t.Context(), time.Minute)
				defer stop()
				var logged strings.Builder
				handler := New(&c.bucket, wallclock.System{}, slog.New(slog.NewTextHandler(&logged, nil)))
				reply, err := handler(invocation, []byte(`{"Records": [`+strings.Join(c.records, ", ")+`]}`))

				if got := fmt.Sprint(reply.BatchItemFailures, err); got != c.reply || invocation.Err() != nil {
					t.Errorf("got %s, want %s; the invocation: %v", got, c.reply, invocation.Err())
				}
				if !slices.Equal(c.bucket.folders, c.folders) || !slices.Equal(c.bucket.setAside, c.setAside) {
					t.Errorf("wrote to %q and set aside %q; want %q and %q", c.bucket.folders, c.bucket.setAside, c.folders, c.setAside)
				}
				if got := strings.Count(logged.String(), "level=ERROR"); got != len(c.setAside)+len(reply.BatchItemFailures) {
					t.Errorf("want an error logged for each record set aside and each failure, got:\n%s", &logged)
				}
			})
		})
	}
}
