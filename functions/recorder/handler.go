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

// Handler answers batches from the table's stream.
type Handler = func(context.Context, json.RawMessage) (events.DynamoDBEventResponse, error)

type recorder struct {
	bucket  eventlog.Bucket
	clock   wallclock.Clock
	log     *slog.Logger
	metrics metrics.Sink
}

// New returns the handler that keeps the log in the given bucket.
func New(bucket eventlog.Bucket, clock wallclock.Clock, log *slog.Logger) Handler {
	return (&recorder{bucket: bucket, clock: clock, log: log, metrics: lambdafn.Metrics(log)}).handle
}

func (r *recorder) handle(ctx context.Context, event json.RawMessage) (events.DynamoDBEventResponse, error) {
	ctx, stop := lambdafn.InTime(ctx)
	defer stop()
	response := events.DynamoDBEventResponse{BatchItemFailures: []events.DynamoDBBatchItemFailure{}}
	records, err := stream.Decode(event)
	if err != nil {
		return response, err
	}

	// The readable go first, so that no number of the others can use up their time.
	safe, logErr := r.write(ctx, records)
	safe, keepErr := r.keepUnreadable(ctx, records[:safe])
	if err = cmp.Or(keepErr, logErr); err == nil {
		return response, nil
	}
	from := records[safe].Sequence
	if from == "" {
		// There is no way to point at the record, so the whole batch must come again.
		return response, err
	}
	r.log.ErrorContext(ctx, "writing the log failed; the stream will deliver the records again", "from", from, "error", err)
	response.BatchItemFailures = append(response.BatchItemFailures, events.DynamoDBBatchItemFailure{ItemIdentifier: from})
	return response, nil
}

// write logs the records' events. It returns how many records come before the first
// whose events may be missing.
func (r *recorder) write(ctx context.Context, records []stream.Record) (int, error) {
	var changes []store.Change
	first := len(records)
	for i, record := range records {
		if len(record.Change.Events) > 0 {
			changes, first = append(changes, record.Change), min(first, i)
		}
	}
	if len(changes) > 0 {
		if err := eventlog.Write(ctx, r.bucket, changes); err != nil {
			return first, err
		}
		metrics.CountOutcomes(r.metrics, changes)
	}
	return len(records), nil
}

// keepUnreadable puts each record that could not be read in the bucket as it came,
// since the stream forgets it in a day. It returns how many records come before the
// first that it could not keep.
func (r *recorder) keepUnreadable(ctx context.Context, records []stream.Record) (int, error) {
	for i, record := range records {
		if record.Err == nil {
			continue
		}
		at := cmp.Or(max(record.At, 0), task.At(r.clock.Now()))
		if err := eventlog.WriteFailed(ctx, r.bucket, at.Std(), record.Raw); err != nil {
			return i, err
		}
		r.log.ErrorContext(ctx, "a stream record could not be read, and was kept under unreadable/ in the log's bucket",
			"eventId", record.EventID, "at", at.Std(), "error", record.Err)
	}
	return len(records), nil
}
