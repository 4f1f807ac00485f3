package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/useby/useby/internal/core/notify"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/testkit/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// bus fails as moto cannot. It notes the task ids in each call.
type bus struct {
	// refusals is how often it turns down a task's entry, and down the call that fails whole.
	refusals map[string]int
	down     int
	calls    []string
}

func (b *bus) PutEvents(_ context.Context, in *eventbridge.PutEventsInput, _ ...func(*eventbridge.Options)) (*eventbridge.PutEventsOutput, error) {
	if len(b.calls)+1 == b.down {
		return nil, errors.New("EventBridge is down")
	}
	var out eventbridge.PutEventsOutput
	call, size := "", 0
	for _, e := range in.Entries {
		n, err := notify.Decode([]byte(*e.Detail))
		if size += len(*e.Detail); err != nil || size > 256_000 || *e.Source+*e.DetailType+*e.EventBusName != "usebyregisteredbus" {
			return nil, errors.New("the call is not valid")
		}
		var result types.PutEventsResultEntry
		if b.refusals[n.Task.TaskID] > 0 {
			b.refusals[n.Task.TaskID]--
			result.ErrorCode = new("ThrottlingException")
		}
		call, out.Entries = call+n.Task.TaskID, append(out.Entries, result)
	}
	b.calls = append(b.calls, call)
	return &out, nil
}

// batch has a record for each letter: a task of that id, which a capital makes large.
// A question mark is a damaged record.
func batch(t *testing.T, letters string) []byte {
	var records []string
	for _, letter := range strings.Split(letters, "") {
		r := storetest.Record(t, "quotes", letter)
		if letter != strings.ToLower(letter) {
			r.ContextID = strings.Repeat("x", 100_000)
		}
		record, err := store.Encode(r)
		must(t, err)
		if letter == "?" {
			record = record[:20]
		}
		records = append(records, fmt.Sprintf(`{"eventName": "INSERT", "dynamodb": {"SequenceNumber": %q, "NewImage": {"record": {"S": %q}}}}`, letter, record))
	}
	return []byte(`{"Records": [7, ` + strings.Join(records, ", ") + `]}`)
}

func TestPublishing(t *testing.T) {
	for _, c := range []struct {
		name, records string
		bus           bus
		calls, again  string
	}{
		{"ten at a time", "abcdefghijkl", bus{}, "[abcdefghij kl]", "[]"},
		{"no call is too large", "ABaCb", bus{}, "[ABa Cb]", "[]"},
		{"the unreadable block nothing", "a?b", bus{}, "[ab]", "[]"},
		{"only what was turned down is tried again", "abc", bus{refusals: map[string]int{"a": 1, "c": 2}}, "[abc ac c]", "[]"},
		{"what keeps failing comes again, with all after it", "abcdefghijk", bus{refusals: map[string]int{"c": 9, "b": 1}}, "[abcdefghij bc c c]", "[{c}]"},
		{"a failed call comes again from its first record", "abcdefghijkl", bus{down: 2}, "[abcdefghij]", "[{k}]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := &Notifier{Bus: &c.bus, BusName: "bus", Log: slog.New(slog.DiscardHandler)}
				reply, err := n.Handle(t.Context(), batch(t, c.records))
				if fmt.Sprint(c.bus.calls) != c.calls || fmt.Sprint(reply.BatchItemFailures) != c.again || err != nil {
					t.Errorf("got the calls %v and the reply %v, %v; want %s and %s", c.bus.calls, reply.BatchItemFailures, err, c.calls, c.again)
				}
			})
		})
	}
}

func TestAnotherKindOfEventIsRefused(t *testing.T) {
	if _, err := new(Notifier).Handle(t.Context(), []byte(`{"detail-type": "Scheduled Event"}`)); err == nil {
		t.Error("it was accepted")
	}
}
