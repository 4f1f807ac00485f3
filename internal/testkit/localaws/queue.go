package localaws

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/useby/useby/internal/testkit/localaws/lambda"
	"github.com/useby/useby/internal/testkit/localaws/meter"
	"github.com/useby/useby/internal/testkit/localaws/moto"
	"github.com/useby/useby/internal/testkit/localaws/template"
)

// queueReader emulates the event source mapping from a queue to a function.
type queueReader struct {
	stack     *Stack
	client    *sqs.Client
	function  *lambda.Function
	mapping   mappingProperties
	name, url string
	// visibility is the queue's visibility timeout, in seconds.
	visibility int32
	// busy holds a token for each batch in flight. It is nil if the mapping has no limit.
	busy chan struct{}
}

func (d *deployer) queueMapping(ctx context.Context, f *lambda.Function, p mappingProperties) (trigger, error) {
	if p.MaximumBatchingWindowInSeconds != 0 || p.FilterCriteria.Filters != nil {
		return nil, errors.New("the local AWS emulation supports no batch window or filter on a queue")
	}
	name := lastPart(p.EventSourceArn)
	id := d.queueID(name)
	queue, err := properties[queueProperties](ctx, d, id)
	q := &queueReader{
		stack: d.Stack, client: sqs.NewFromConfig(d.moto.Config()), function: f, mapping: p,
		name: name, url: d.resources[id][template.Ref], visibility: queue.visibility(),
	}
	if limit := p.ScalingConfig.MaximumConcurrency; limit > 0 {
		q.busy = make(chan struct{}, limit)
	}
	return q.run, err
}

func (q *queueReader) run(ctx context.Context) {
	changes := q.stack.traffic.listen(ctx, q.name)
	for q.acquire(ctx) {
		if more := q.receive(); !more {
			changes.wait(ctx)
		}
	}
}

// acquire waits until the mapping may start another batch, and reports whether ctx is still live.
func (q *queueReader) acquire(ctx context.Context) bool {
	if q.busy != nil {
		select {
		case q.busy <- struct{}{}:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

func (q *queueReader) release() {
	if q.busy != nil {
		<-q.busy
	}
}

// receive starts delivering one batch, and reports whether more may be waiting. Only Close
// interrupts it, so that a deployment does not lose messages that were received.
func (q *queueReader) receive() (more bool) {
	ctx, size := q.stack.ctx, cmp.Or(q.mapping.BatchSize, 10)
	q.stack.traffic.beginRead(q.name)
	out, err := q.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl:                    &q.url,
		MaxNumberOfMessages:         size,
		VisibilityTimeout:           q.visibility,
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
		MessageAttributeNames:       []string{"All"},
	})
	if err != nil {
		q.stack.logError(ctx, "reading "+q.name, err)
	}
	if err != nil || len(out.Messages) == 0 {
		q.release()
		return false
	}
	q.stack.meter.Add(func(c *meter.Counts) { c.QueuePolls++ })
	q.stack.background.Go(func() {
		defer q.release()
		if err := q.acknowledge(ctx, out.Messages, q.deliver(ctx, out.Messages)); err != nil {
			q.stack.logError(ctx, "acknowledging messages from "+q.name, err)
		}
	})
	if more = len(out.Messages) == int(size); more {
		// The mapping may be at its limit, and a function may be waiting to read.
		q.stack.traffic.wake(q.name)
	}
	return more
}

// deliver returns the ids of the messages that failed.
func (q *queueReader) deliver(ctx context.Context, messages []types.Message) []string {
	switch faults := q.stack.faults.Load(); {
	case faults.DropMessages:
		return nil
	case faults.DuplicateMessages:
		q.stack.background.Go(func() { q.invoke(ctx, messages) })
	}
	return q.invoke(ctx, messages)
}

func (q *queueReader) invoke(ctx context.Context, messages []types.Message) (failed []string) {
	var event events.SQSEvent
	var ids []string
	for _, m := range messages {
		ids = append(ids, *m.MessageId)
		attributes := map[string]events.SQSMessageAttribute{}
		for name, value := range m.MessageAttributes {
			attributes[name] = events.SQSMessageAttribute{DataType: *value.DataType, StringValue: value.StringValue}
		}
		event.Records = append(event.Records, events.SQSMessage{
			MessageId:         *m.MessageId,
			ReceiptHandle:     *m.ReceiptHandle,
			Body:              *m.Body,
			Md5OfBody:         aws.ToString(m.MD5OfBody),
			Attributes:        m.Attributes,
			MessageAttributes: attributes,
			EventSourceARN:    q.mapping.EventSourceArn,
			EventSource:       "aws:sqs",
			AWSRegion:         moto.Region,
		})
	}
	failed, err := invokeBatch(ctx, q.function, q.mapping, event, ids)
	if err != nil {
		q.stack.logError(ctx, "a batch from "+q.name, err)
	}
	return failed
}

// acknowledge deletes the messages that were handled, and has the others delivered again.
func (q *queueReader) acknowledge(ctx context.Context, messages []types.Message, failed []string) error {
	var handled []types.DeleteMessageBatchRequestEntry
	for i, m := range messages {
		if !slices.Contains(failed, *m.MessageId) {
			handled = append(handled, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: m.ReceiptHandle})
		} else if err := q.redeliverSoon(ctx, m); err != nil {
			return err
		}
	}
	if handled == nil {
		return nil
	}
	q.stack.meter.Add(func(c *meter.Counts) { c.QueuePolls++ })
	_, err := q.client.DeleteMessageBatch(ctx, &sqs.DeleteMessageBatchInput{QueueUrl: &q.url, Entries: handled})
	return err
}

// redeliverSoon shortens a message's visibility timeout once it has failed. A short timeout
// from the start would also repeat the messages of an invocation that is only slow. A timeout
// that the function set itself is kept.
func (q *queueReader) redeliverSoon(ctx context.Context, m types.Message) error {
	seconds := int32((q.stack.options.Visibility + time.Second - 1) / time.Second)
	if _, chosen := q.stack.traffic.postponed.LoadAndDelete(*m.ReceiptHandle); chosen || seconds == 0 {
		return nil
	}
	_, err := q.client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &q.url, ReceiptHandle: m.ReceiptHandle, VisibilityTimeout: seconds,
	})
	q.stack.traffic.wakeAfter(q.name, time.Duration(seconds)*time.Second)
	return err
}
