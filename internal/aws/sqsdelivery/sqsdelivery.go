// Package sqsdelivery works the SQS queues that deliveries wait in on AWS: one for each
// destination, and one for those that were given up on. A message is the EventBridge
// event as it was, and the queue that it is in says where it is going.
package sqsdelivery

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

// The attributes of a message that was given up on. They are the ones that EventBridge
// sets on an event that it could not put in a queue, so both read alike.
const (
	attrQueue = "TARGET_ARN"
	attrError = "ERROR_MESSAGE"
)

// Queues is one stack's delivery queues.
type Queues struct {
	Client *sqs.Client
	// Failed is the URL of the dead-letter queue.
	Failed string
}

// destinationID matches the end of a queue's name, which the stack builds that way.
var destinationID = regexp.MustCompile(`[a-z]+-[0-9a-f]{16}$`)

// Destination returns the ID of the destination that a queue serves, or nothing.
func Destination(queueARN string) string { return destinationID.FindString(queueARN) }

// Detail returns the notification in a message, or nothing.
func Detail(message string) []byte {
	var event struct{ Detail json.RawMessage }
	if json.Unmarshal([]byte(message), &event) != nil {
		return nil
	}
	return event.Detail
}

// url needs no call, since queues of one account and region differ only in their names.
func (q Queues) url(queueARN string) *string {
	return new(q.Failed[:strings.LastIndex(q.Failed, "/")+1] + queueARN[strings.LastIndex(queueARN, ":")+1:])
}

// Postpone hides a received message for a wait, rounded up to seconds.
func (q Queues) Postpone(ctx context.Context, queueARN, receipt string, wait time.Duration) error {
	_, err := q.Client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: q.url(queueARN), ReceiptHandle: &receipt, VisibilityTimeout: int32((wait + time.Second - 1) / time.Second),
	})
	return err
}

// GiveUp copies a message to the dead-letter queue. Were SQS left to move it, the
// reason would be lost, and the day of retries would come out of its 14.
func (q Queues) GiveUp(ctx context.Context, queueARN, message, reason string) error {
	_, err := q.Client.SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl:    &q.Failed,
		MessageBody: &message,
		MessageAttributes: map[string]types.MessageAttributeValue{
			attrQueue: {DataType: new("String"), StringValue: &queueARN},
			attrError: {DataType: new("String"), StringValue: &reason},
		},
	})
	return err
}
