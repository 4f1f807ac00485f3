package main

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/aws/sqsdelivery"
)

// deliverAll takes a batch all at once, so that it costs one timeout at the most. It
// returns the ids of the messages that must stay in their queue.
func (n *Notifier) deliverAll(ctx context.Context, messages []events.SQSMessage) []string {
	stay := make([]string, len(messages))
	var all sync.WaitGroup
	for i := range messages {
		all.Go(func() {
			if !n.deliver(ctx, &messages[i]) {
				stay[i] = messages[i].MessageId
			}
		})
	}
	all.Wait()
	return slices.DeleteFunc(stay, func(id string) bool { return id == "" })
}

// deliver reports whether the message's queue is done with it.
func (n *Notifier) deliver(ctx context.Context, m *events.SQSMessage) (done bool) {
	attempt, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"])
	failure := n.Sender.Attempt(ctx, sqsdelivery.Destination(m.EventSourceARN), sqsdelivery.Detail(m.Body), attempt)
	if failure == nil {
		return true
	}
	var err error
	if failure.Wait == 0 {
		err = n.Queues.GiveUp(ctx, m.EventSourceARN, m.Body, failure.Reason)
		done = err == nil
	} else {
		err = n.Queues.Postpone(ctx, m.EventSourceARN, m.ReceiptHandle, failure.Wait)
	}
	if err != nil {
		n.Log.ErrorContext(ctx, "a failed delivery could not be put off or set aside; its queue will bring it back", "messageId", m.MessageId, "error", err)
	}
	return done
}
