package stream

import (
	"fmt"
	"strings"
	"testing"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/storetest"
)

func image(t *testing.T, r *task.Record) string {
	t.Helper()
	data, err := store.Encode(r)
	if err != nil {
		t.Fatal(err)
	}
	store.MarkSaved(r, 1)
	return fmt.Sprintf(`{"record": {"S": %q}, "added": {"FUTURE": [1]}}`, data)
}

func TestRecords(t *testing.T) {
	r := storetest.Record(t, "quotes", "one")
	registered, unchanged := image(t, r), image(t, r)
	r.Release(task.Request{At: r.RegisteredAt})
	closed := image(t, r)
	const at = `"ApproximateCreationDateTime": 1.7724420005E9, `

	for _, c := range []struct{ name, kind, fields, events, wantErr string }{
		{name: "a registration", kind: "INSERT", fields: `"NewImage": ` + registered, events: "registered"},
		{name: "a write without events", kind: "MODIFY", fields: `"NewImage": ` + unchanged + `, "OldImage": ` + registered},
		{name: "a close", kind: "MODIFY", fields: `"NewImage": ` + closed + `, "OldImage": ` + unchanged, events: "closed"},
		{name: "a closed task cleaned up", kind: "REMOVE", fields: at + `"OldImage": ` + closed},
		{name: "an open task purged", kind: "REMOVE", fields: at + `"OldImage": ` + registered, events: "escalated closed"},
		{name: "a pause", kind: "INSERT", fields: `"NewImage": {"paused": {"BOOL": true}}`},
		{name: "a pause deleted", kind: "REMOVE", fields: at + `"OldImage": {"paused": {"BOOL": true}}`},

		{name: "a number for a record", kind: "INSERT", fields: `"NewImage": {"record": {"N": "1"}}`, wantErr: "not a string"},
		{name: "null for a record", kind: "INSERT", fields: `"NewImage": {"record": null}`, wantErr: "not a string"},
		{name: "a damaged record", kind: "INSERT", fields: `"NewImage": {"record": {"S": "{"}}`, wantErr: "damaged"},
		{name: "a newer record", kind: "INSERT", fields: `"NewImage": {"record": {"S": "{\"v\": 99}"}}`, wantErr: "newer useby"},
		{name: "keys only", kind: "INSERT", fields: `"Keys": {"id": {"S": "a"}}`, wantErr: "NEW_AND_OLD_IMAGES"},
		{name: "a removal without a time", kind: "REMOVE", fields: `"OldImage": ` + unchanged, wantErr: "no time"},
		{name: "text for a time", kind: "INSERT", fields: `"ApproximateCreationDateTime": "now", "NewImage": ` + registered, wantErr: "ApproximateCreationDateTime"},
		{name: "an unknown kind", kind: "MERGE", fields: `"NewImage": ` + registered, wantErr: `"MERGE"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			raw := fmt.Sprintf(`{"eventName": %q, "dynamodb": {%s, "SequenceNumber": "42"}, "eventID": "e1"}`, c.kind, c.fields)
			records, err := Decode([]byte(`{"Records": [` + raw + `]}`))
			if err != nil || len(records) != 1 {
				t.Fatalf("got %d records and error %v", len(records), err)
			}
			got := records[0]
			if got.Sequence != "42" || got.EventID != "e1" || string(got.Raw) != raw {
				t.Errorf("got sequence %q, id %q and %s", got.Sequence, got.EventID, got.Raw)
			}
			if (got.Err == nil) != (c.wantErr == "") || !strings.Contains(fmt.Sprint(got.Err), c.wantErr) {
				t.Errorf("got error %v, want %q", got.Err, c.wantErr)
			}
			var kinds []string
			for _, e := range got.Change.Events {
				kinds = append(kinds, string(e.Type))
				if c.kind == "REMOVE" && task.At(e.At) != 1772442000500 {
					t.Errorf("%s is at %s, want the time of the removal", e.Type, e.At)
				}
			}
			if strings.Join(kinds, " ") != c.events {
				t.Errorf("got events %q, want %q", kinds, c.events)
			}
		})
	}
}

func TestAnotherEventIsAnError(t *testing.T) {
	for _, event := range []string{``, `null`, `{}`, `{"Records": {}}`, `{"detail-type": "Scheduled Event"}`} {
		if _, err := Decode([]byte(event)); err == nil {
			t.Errorf("%q was taken for a batch", event)
		}
	}
}
