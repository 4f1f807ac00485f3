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
	// maxEntries is the limit for one call to PutEvents. The entries' details are also
	// limited to notify.MaxBodySize in total, which leaves space for the other fields.
	maxEntries = 10
	// A rejected entry is retried here first, with linear backoff, because a retry from
	// the stream also repeats every later record.
	maxPutAttempts = 4
	putBackoff     = 200 * time.Millisecond
)

// entry is an event, with the stream position to restart from if it cannot be published.
type entry struct {
	types.PutEventsRequestEntry
	sequence string
}

// publish puts a stream batch's events on the bus.
func (h *handler) publish(ctx context.Context, event []byte) (response, error) {
	records, err := stream.Decode(event)
	if err != nil {
		return response{}, err
	}
	for entries := h.entries(ctx, records); len(entries) > 0; {
		size := nextBatchSize(entries)
		failed, err := h.put(ctx, entries[:size])
		switch {
		case err == nil:
			entries = entries[size:]
		case failed[0].sequence == "":
			// Without a sequence number to restart from, the whole batch must be retried.
			return response{}, err
		default:
			h.log.ErrorContext(ctx, "putting events on the bus failed; the stream will deliver the records again", "from", failed[0].sequence, "error", err)
			return retryResponse(failed[0].sequence), nil
		}
	}
	return retryResponse(), nil
}

// entries skips events that cannot be read or encoded, because a retry would not help.
// They are not lost: the recorder saves an unreadable record, and logs the events of every
// other.
func (h *handler) entries(ctx context.Context, records []stream.Record) (entries []entry) {
	for _, record := range records {
		if record.Err != nil {
			h.log.ErrorContext(ctx, "a stream record could not be read, so its events are not published", "eventId", record.EventID, "error", record.Err)
		}
		for _, notification := range notify.Of(record.Change) {
			detail, err := notify.Encode(notification)
			if err != nil {
				h.log.ErrorContext(ctx, "an event cannot be sent", "id", notification.Task.ID, "eventId", notification.ID, "error", err)
				continue
			}
			entries = append(entries, entry{sequence: record.Sequence, PutEventsRequestEntry: types.PutEventsRequestEntry{
				EventBusName: &h.busName,
				Source:       new(deployment.EventSource),
				DetailType:   new(string(notification.Type)),
				Time:         &notification.At,
				Detail:       new(string(detail)),
			}})
		}
	}
	return entries
}

// nextBatchSize returns how many of the first entries fit in one call.
func nextBatchSize(entries []entry) (count int) {
	for size := 0; count < min(len(entries), maxEntries); count++ {
		if size += len(*entries[count].Detail); size > notify.MaxBodySize {
			break
		}
	}
	return count
}

// put publishes entries. It returns those that still failed after retries, in order, with
// the error.
func (h *handler) put(ctx context.Context, entries []entry) ([]entry, error) {
	for attempt := 1; ; attempt++ {
		var input eventbridge.PutEventsInput
		for _, e := range entries {
			input.Entries = append(input.Entries, e.PutEventsRequestEntry)
		}
		out, err := h.bus.PutEvents(ctx, &input)
		if err != nil {
			return entries, err
		}
		// The call succeeds even if every entry fails. The results are in the entries' order.
		var failed []entry
		for i, result := range out.Entries {
			if result.ErrorCode != nil {
				failed = append(failed, entries[i])
				err = fmt.Errorf("EventBridge answered %s: %s", *result.ErrorCode, aws.ToString(result.ErrorMessage))
			}
		}
		if entries = failed; err == nil || attempt == maxPutAttempts {
			return entries, err
		}
		select {
		case <-time.After(time.Duration(attempt) * putBackoff):
		case <-ctx.Done():
			return entries, err
		}
	}
}
