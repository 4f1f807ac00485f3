package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/core/compact"
)

// readers is how many objects are fetched concurrently. Most are tiny, so latency dominates.
const readers = 32

// handlerFunc handles the schedule's events.
type handlerFunc = func(context.Context, events.EventBridgeEvent) (compact.Result, error)

// newHandler returns a handler that does the work that is due at the event's time. That time is
// never after the real one, so it cannot shorten the grace period.
func newHandler(bucket compact.Bucket, log *slog.Logger) handlerFunc {
	compactor := compact.New(bucket, log)
	compactor.Readers = readers
	return func(ctx context.Context, event events.EventBridgeEvent) (compact.Result, error) {
		if event.Time.IsZero() {
			return compact.Result{}, errors.New(`the event has no time; send a scheduled event, or {"time": "2026-03-03T01:00:00Z"} with the current time`)
		}
		ctx, stop := lambdafn.WithReplyMargin(ctx)
		defer stop()
		return compactor.Run(ctx, event.Time)
	}
}
