package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/aws/sqsdelivery"
	"github.com/useby/useby/internal/core/metrics"
	"github.com/useby/useby/internal/core/notify"
)

// patience is how long an invocation waits for a webhook's hold to end. While it waits,
// the backlog stays in the queue, where SQS keeps the agents' turns.
const patience = 5 * time.Second

// failingAfter is how many attempts a delivery fails before it counts as failing. They take
// about four minutes, so a destination's restart raises no alarm.
const failingAfter = 8

// deliverAll delivers a batch, which comes from one queue. It returns the ids of the
// messages that must stay there.
func (h *handler) deliverAll(ctx context.Context, messages []events.SQSMessage) []string {
	batch := make([]notify.Delivery, len(messages))
	for i := range messages {
		batch[i] = sqsdelivery.Read(&messages[i])
	}
	results := h.deliver(ctx, sqsdelivery.Destination(messages[0].EventSourceARN), batch, h.clock.Now().Add(patience))

	retryIDs := make([]string, len(messages))
	var wg sync.WaitGroup
	for i := range messages {
		wg.Go(func() {
			if !h.settle(ctx, &messages[i], batch[i], results[i]) {
				retryIDs[i] = messages[i].MessageId
			}
		})
	}
	wg.Wait()
	return slices.DeleteFunc(retryIDs, func(id string) bool { return id == "" })
}

// deliver tries the held deliveries again after each hold that ends by limit.
func (h *handler) deliver(ctx context.Context, destination string, batch []notify.Delivery, limit time.Time) []notify.Result {
	results := h.sender.Deliver(ctx, destination, batch)
	var (
		held    []notify.Delivery
		indexes []int
		until   time.Time
	)
	for i, result := range results {
		if result.Verdict == notify.Hold {
			held, indexes, until = append(held, batch[i]), append(indexes, i), h.clock.Now().Add(result.Wait)
		}
	}
	if held != nil && !until.After(limit) && h.clock.SleepUntil(ctx, until) == nil {
		for i, result := range h.deliver(ctx, destination, held, limit) {
			results[indexes[i]] = result
		}
	}
	return results
}

// settle does what a result says, and reports whether the message can be deleted.
func (h *handler) settle(ctx context.Context, m *events.SQSMessage, d notify.Delivery, result notify.Result) (done bool) {
	var err error
	switch result.Verdict {
	case notify.Done:
	case notify.Retry:
		if d.Attempts+1 >= failingAfter {
			h.metrics.Count(metrics.FailingDeliveries, 1)
		}
		err = h.queues.Retry(ctx, m.EventSourceARN, m.ReceiptHandle, result.Wait)
	case notify.Postpone:
		err = h.queues.Postpone(ctx, m.EventSourceARN, m.Body, d, result.Wait)
	case notify.Hold:
		// The older a backlog is, the more it is spread out. Otherwise all of it would come back
		// after every hold, only to be queued again.
		spread := rand.N(max(h.clock.Now().Sub(d.QueuedAt)/4, 1))
		err = h.queues.Postpone(ctx, m.EventSourceARN, m.Body, d, result.Wait+spread)
	case notify.GiveUp:
		err = h.queues.GiveUp(ctx, m.EventSourceARN, m.Body, result)
	}
	if err != nil {
		h.log.ErrorContext(ctx, "a delivery could not be postponed or moved to the dead-letter queue; SQS will deliver it again", "messageId", m.MessageId, "error", err)
	}
	return err == nil && result.Verdict != notify.Retry
}
