package main

import (
	"context"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/dynamo/stream"
	"github.com/useby/useby/internal/core/notify"
)

const (
	// One call to PutEvents takes this many entries. Their details come to no more
	// than notify.LargestBody, which leaves room for the other fields.
	mostEntries = 10
	// An entry that EventBridge turns down is tried this often, with a growing pause,
	// before the stream is asked for it again, and so for everything after it too.
	putTries = 4
	putPause = 200 * time.Millisecond
)

// entry is an event, and the place in the stream to go back to if it is not put.
type entry struct {
	types.PutEventsRequestEntry
	sequence string
}

// publish puts a stream batch's events on the bus.
func (n *Notifier) publish(ctx context.Context, event []byte) (Reply, error) {
	records, err := stream.Decode(event)
	if err != nil {
		return Reply{}, err
	}
	for entries := n.entries(ctx, records); len(entries) > 0; {
		size := fit(entries)
		left, err := n.put(ctx, entries[:size])
		switch {
		case err == nil:
			entries = entries[size:]
		case left[0].sequence == "":
			// There is no way to point at the record, so the whole batch must come again.
			return Reply{}, err
		default:
			n.Log.ErrorContext(ctx, "putting events on the bus failed; the stream will deliver the records again", "from", left[0].sequence, "error", err)
			return again(left[0].sequence), nil
		}
	}
	return again(), nil
}

// entries passes over what cannot be sent, since no retry would mend it. The recorder
// keeps an unreadable record, and logs every other's events.
func (n *Notifier) entries(ctx context.Context, records []stream.Record) (entries []entry) {
	for _, record := range records {
		if record.Err != nil {
			n.Log.ErrorContext(ctx, "a stream record could not be read, so nobody is told of its events", "eventId", record.EventID, "error", record.Err)
		}
		for _, notification := range notify.Of(record.Change) {
			detail, err := notify.Encode(notification)
			if err != nil {
				n.Log.ErrorContext(ctx, "an event cannot be sent", "id", notification.Task.ID, "eventId", notification.ID, "error", err)
				continue
			}
			entries = append(entries, entry{sequence: record.Sequence, PutEventsRequestEntry: types.PutEventsRequestEntry{
				EventBusName: &n.BusName,
				Source:       new(deployment.EventSource),
				DetailType:   new(string(notification.Type)),
				Time:         &notification.At,
				Detail:       new(string(detail)),
			}})
		}
	}
	return entries
}

// fit returns how many of the first entries go in one call.
func fit(entries []entry) (count int) {
	for size := 0; count < min(len(entries), mostEntries); count++ {
		if size += len(*entries[count].Detail); size > notify.LargestBody {
			break
		}
	}
	return count
}

// put returns the entries that it could not put, in order, with the reason.
func (n *Notifier) put(ctx context.Context, entries []entry) ([]entry, error) {
	for try := 1; ; try++ {
		var input eventbridge.PutEventsInput
		for _, e := range entries {
			input.Entries = append(input.Entries, e.PutEventsRequestEntry)
		}
		out, err := n.Bus.PutEvents(ctx, &input)
		if err != nil {
			return entries, err
		}
		// The call succeeds even if every entry fails. The results are in the entries' order.
		var left []entry
		for i, result := range out.Entries {
			if result.ErrorCode != nil {
				left = append(left, entries[i])
				err = fmt.Errorf("EventBridge answered %s: %s", *result.ErrorCode, aws.ToString(result.ErrorMessage))
			}
		}
		if entries = left; err == nil || try == putTries {
			return entries, err
		}
		select {
		case <-time.After(time.Duration(try) * putPause):
		case <-ctx.Done():
			return entries, err
		}
	}
}
