package main

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/aws/dynamo/stream"
	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/metrics"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

// handlerFunc handles batches from the table's stream.
type handlerFunc = func(context.Context, json.RawMessage) (events.DynamoDBEventResponse, error)

type handler struct {
	bucket  eventlog.Bucket
	clock   wallclock.Clock
	log     *slog.Logger
	metrics metrics.Sink
}

// newHandler returns a handler that writes the stream's events to the log in bucket.
func newHandler(bucket eventlog.Bucket, clock wallclock.Clock, log *slog.Logger) handlerFunc {
	return (&handler{bucket: bucket, clock: clock, log: log, metrics: lambdafn.Metrics(log)}).handle
}

func (h *handler) handle(ctx context.Context, event json.RawMessage) (events.DynamoDBEventResponse, error) {
	ctx, stop := lambdafn.WithReplyMargin(ctx)
	defer stop()
	response := events.DynamoDBEventResponse{BatchItemFailures: []events.DynamoDBBatchItemFailure{}}
	records, err := stream.Decode(event)
	if err != nil {
		return response, err
	}

	// Readable records go first, so that many unreadable ones cannot use up the time.
	done, logErr := h.writeLog(ctx, records)
	done, saveErr := h.saveUnreadable(ctx, records[:done])
	if err = cmp.Or(saveErr, logErr); err == nil {
		return response, nil
	}
	from := records[done].Sequence
	if from == "" {
		// Without a sequence number to restart from, the whole batch must be retried.
		return response, err
	}
	h.log.ErrorContext(ctx, "writing the log failed; the stream will deliver the records again", "from", from, "error", err)
	response.BatchItemFailures = append(response.BatchItemFailures, events.DynamoDBBatchItemFailure{ItemIdentifier: from})
	return response, nil
}

// writeLog writes the records' events. It returns the index of the first record whose
// events may be missing, or len(records).
func (h *handler) writeLog(ctx context.Context, records []stream.Record) (int, error) {
	var changes []store.Change
	first := len(records)
	for i, record := range records {
		if len(record.Change.Events) > 0 {
			changes, first = append(changes, record.Change), min(first, i)
		}
	}
	if len(changes) > 0 {
		if err := eventlog.Write(ctx, h.bucket, changes); err != nil {
			return first, err
		}
		metrics.CountOutcomes(h.metrics, changes)
	}
	return len(records), nil
}

// saveUnreadable copies each unreadable record to the bucket unchanged, because the stream
// keeps it for only a day. It returns the index of the first record that it could not
// save, or len(records).
func (h *handler) saveUnreadable(ctx context.Context, records []stream.Record) (int, error) {
	for i, record := range records {
		if record.Err == nil {
			continue
		}
		at := cmp.Or(max(record.At, 0), task.At(h.clock.Now()))
		if err := eventlog.WriteUnreadable(ctx, h.bucket, at.Std(), record.Raw); err != nil {
			return i, err
		}
		h.log.ErrorContext(ctx, "a stream record could not be read, and was kept under unreadable/ in the log's bucket",
			"eventId", record.EventID, "at", at.Std(), "error", record.Err)
	}
	return len(records), nil
}
