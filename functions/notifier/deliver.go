package main

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/aws/sqsdelivery"
)

// deliverAll delivers a batch concurrently, so that it takes at most one timeout. It
// returns the ids of the messages that must stay in their queue.
func (h *handler) deliverAll(ctx context.Context, messages []events.SQSMessage) []string {
	retryIDs := make([]string, len(messages))
	var wg sync.WaitGroup
	for i := range messages {
		wg.Go(func() {
			if !h.deliver(ctx, &messages[i]) {
				retryIDs[i] = messages[i].MessageId
			}
		})
	}
	wg.Wait()
	return slices.DeleteFunc(retryIDs, func(id string) bool { return id == "" })
}

// deliver makes one attempt, and reports whether the message can be deleted from its
// queue.
func (h *handler) deliver(ctx context.Context, m *events.SQSMessage) (done bool) {
	attempt, _ := strconv.Atoi(m.Attributes["ApproximateReceiveCount"])
	failure := h.sender.Attempt(ctx, sqsdelivery.Destination(m.EventSourceARN), sqsdelivery.Detail(m.Body), attempt)
	if failure == nil {
		return true
	}
	var err error
	if failure.Wait == 0 {
		err = h.queues.GiveUp(ctx, m.EventSourceARN, m.Body, failure.Reason)
		done = err == nil
	} else {
		err = h.queues.Postpone(ctx, m.EventSourceARN, m.ReceiptHandle, failure.Wait)
	}
	if err != nil {
		h.log.ErrorContext(ctx, "a failed delivery could not be postponed or moved to the dead-letter queue; SQS will deliver it again", "messageId", m.MessageId, "error", err)
	}
	return done
}
