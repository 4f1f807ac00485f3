package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"

	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/core/notify"
)

// Reply names what must come again. Streams and queues take the same form.
type Reply = events.SQSEventResponse

// Handler answers batches from the table's stream and from the destinations' queues.
type Handler = func(context.Context, json.RawMessage) (Reply, error)

// Bus is the part of EventBridge's client that the notifier uses.
type Bus interface {
	PutEvents(context.Context, *eventbridge.PutEventsInput, ...func(*eventbridge.Options)) (*eventbridge.PutEventsOutput, error)
}

// Queues settles a failed delivery, as queues.Queues does.
type Queues interface {
	Postpone(ctx context.Context, queueARN, receipt string, wait time.Duration) error
	GiveUp(ctx context.Context, queueARN, message, reason string) error
}

// Notifier is what the handler works with.
type Notifier struct {
	Bus     Bus
	BusName string
	Queues  Queues
	Sender  *notify.Sender
	Log     *slog.Logger
}

// Handle is the function's Handler.
func (n *Notifier) Handle(ctx context.Context, event json.RawMessage) (Reply, error) {
	ctx, stop := lambdafn.InTime(ctx)
	defer stop()
	// A stream's batch need not fit this, since one odd record must not fail the rest.
	var batch events.SQSEvent
	misfit := json.Unmarshal(event, &batch)
	switch {
	case batch.Records == nil:
		return Reply{}, errors.New("the event is not a batch of Records, from the table's stream or from SQS")
	case misfit == nil && len(batch.Records) > 0 && batch.Records[0].EventSource == "aws:sqs":
		return again(n.deliverAll(ctx, batch.Records)...), nil
	}
	return n.publish(ctx, event)
}

func again(ids ...string) Reply {
	reply := Reply{BatchItemFailures: []events.SQSBatchItemFailure{}}
	for _, id := range ids {
		reply.BatchItemFailures = append(reply.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: id})
	}
	return reply
}
