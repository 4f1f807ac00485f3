package sqsdelivery

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/useby/useby/internal/core/notify"
)

// walkSeconds is how long a walk hides each message, which is the only way to reach the next.
const walkSeconds = 600

// List returns the deliveries that were given up on, oldest first. Until it returns,
// they are hidden from any other List or Replay.
func (q Queues) List(ctx context.Context) (all []notify.Undelivered, err error) {
	err = q.walk(ctx, func(m types.Message) (bool, error) {
		all = append(all, undelivered(m))
		return false, nil
	})
	slices.SortStableFunc(all, func(a, b notify.Undelivered) int { return a.At.Compare(b.At) })
	return all, err
}

// Replay gives the chosen deliveries all their attempts again, and returns how many
// there were. One whose destination has left the configuration stays where it is.
func (q Queues) Replay(ctx context.Context, choose func(notify.Undelivered) bool) (n int, err error) {
	err = q.walk(ctx, func(m types.Message) (bool, error) {
		if u := undelivered(m); u.Destination == "" || !choose(u) {
			return false, nil
		}
		_, err := q.Client.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: q.url(origin(m)), MessageBody: m.Body})
		if _, gone := errors.AsType[*types.QueueDoesNotExist](err); gone {
			return false, nil
		} else if err != nil {
			return false, err
		}
		n++
		_, err = q.Client.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &q.Failed, ReceiptHandle: m.ReceiptHandle})
		return err == nil, err
	})
	return n, err
}

// walk visits each message once, and then shows again those that visit did not delete.
func (q Queues) walk(ctx context.Context, visit func(types.Message) (deleted bool, err error)) (err error) {
	receipts := map[string]*string{}
	defer func() { err = errors.Join(err, q.show(context.WithoutCancel(ctx), receipts)) }()
	for {
		out, err := q.Client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
			QueueUrl:            &q.Failed,
			MaxNumberOfMessages: 10,
			VisibilityTimeout:   walkSeconds,
			// Without a wait, SQS asks only some of its servers, and can miss messages.
			WaitTimeSeconds:             1,
			MessageAttributeNames:       []string{"All"},
			MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
		})
		if err != nil {
			return err
		}
		var fresh []types.Message
		for _, m := range out.Messages {
			if receipts[*m.MessageId] == nil {
				fresh = append(fresh, m)
			}
			receipts[*m.MessageId] = m.ReceiptHandle
		}
		if fresh == nil {
			return nil
		}
		for _, m := range fresh {
			if deleted, err := visit(m); err != nil {
				return err
			} else if deleted {
				delete(receipts, *m.MessageId)
			}
		}
	}
}

// show ignores an entry that fails, whose message comes back by itself before long.
func (q Queues) show(ctx context.Context, receipts map[string]*string) error {
	var entries []types.ChangeMessageVisibilityBatchRequestEntry
	for id, receipt := range receipts {
		entries = append(entries, types.ChangeMessageVisibilityBatchRequestEntry{Id: &id, ReceiptHandle: receipt, VisibilityTimeout: 0})
	}
	for batch := range slices.Chunk(entries, 10) {
		if _, err := q.Client.ChangeMessageVisibilityBatch(ctx, &sqs.ChangeMessageVisibilityBatchInput{QueueUrl: &q.Failed, Entries: batch}); err != nil {
			return err
		}
	}
	return nil
}

// origin returns the ARN of the queue that a message was in, or was meant for.
func origin(m types.Message) string {
	return cmp.Or(aws.ToString(m.MessageAttributes[attrQueue].StringValue), m.Attributes[string(types.MessageSystemAttributeNameDeadLetterQueueSourceArn)])
}

func undelivered(m types.Message) notify.Undelivered {
	n, _ := notify.Decode(Detail(aws.ToString(m.Body)))
	sent, _ := strconv.ParseInt(m.Attributes[string(types.MessageSystemAttributeNameSentTimestamp)], 10, 64)
	return notify.Undelivered{
		Destination:  Destination(origin(m)),
		Notification: n,
		Error:        cmp.Or(aws.ToString(m.MessageAttributes[attrError].StringValue), "the notifier kept failing on it; see its log"),
		At:           time.UnixMilli(sent),
	}
}
