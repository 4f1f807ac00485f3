package sqswakeup

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// BatchSize is the most messages that SQS receives or deletes in one call.
const BatchSize = 10

// GroupAttribute is the attribute of a message that names its agent.
const GroupAttribute = string(types.MessageSystemAttributeNameMessageGroupId)

// Message is a wake-up on a queue.
type Message struct {
	ID, Receipt, Body string
	// Agent is the message's group.
	Agent string
}

// Queue is one of the two queues.
type Queue struct {
	client *sqs.Client
	url    string
}

// ByARN returns the queue with this ARN, if it is one of the two.
func (q *Queues) ByARN(arn string) (_ Queue, found bool) {
	for _, url := range []string{q.Deadlines, q.Looks} {
		if strings.HasSuffix(arn, ":"+path.Base(url)) {
			return Queue{client: q.Client, url: url}, true
		}
	}
	return Queue{}, false
}

// Receive waits up to a second for messages. The wait is short because it must not be
// abandoned: SQS could still hand messages to the lost call, and then hide them for minutes.
func (q Queue) Receive(ctx context.Context) (messages []Message, _ error) {
	out, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &q.url, MaxNumberOfMessages: BatchSize, WaitTimeSeconds: 1,
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameMessageGroupId},
	})
	if err != nil {
		return nil, fmt.Errorf("receiving from %s: %w", q.url, err)
	}
	for _, m := range out.Messages {
		messages = append(messages, Message{
			ID: aws.ToString(m.MessageId), Receipt: aws.ToString(m.ReceiptHandle), Body: aws.ToString(m.Body), Agent: m.Attributes[GroupAttribute],
		})
	}
	return messages, nil
}

// Delete deletes messages that Receive returned.
func (q Queue) Delete(ctx context.Context, messages []Message) (err error) {
	for batch := range slices.Chunk(messages, BatchSize) {
		input := &sqs.DeleteMessageBatchInput{QueueUrl: &q.url}
		for i, m := range batch {
			input.Entries = append(input.Entries, types.DeleteMessageBatchRequestEntry{Id: new(strconv.Itoa(i)), ReceiptHandle: &m.Receipt})
		}
		out, batchErr := q.client.DeleteMessageBatch(ctx, input)
		if batchErr == nil && len(out.Failed) > 0 {
			batchErr = errors.New(aws.ToString(out.Failed[0].Message))
		}
		if batchErr != nil {
			err = fmt.Errorf("deleting from %s: %w", q.url, batchErr)
		}
	}
	return err
}

// Send queues a new message with m's body and agent. The delay is rounded down to seconds.
func (q Queue) Send(ctx context.Context, m Message, delay time.Duration) error {
	ctx, stop := context.WithTimeout(ctx, sendTimeout)
	defer stop()
	input := &sqs.SendMessageInput{QueueUrl: &q.url, MessageBody: &m.Body, DelaySeconds: int32(delay / time.Second)}
	if m.Agent != "" {
		// On a standard queue, message groups stop a busy agent from delaying the others.
		input.MessageGroupId = &m.Agent
	}
	if _, err := q.client.SendMessage(ctx, input); err != nil {
		return fmt.Errorf("sending to %s: %w", q.url, err)
	}
	return nil
}
