// Package sqsdelivery manages the SQS queues that hold deliveries on AWS: one for each
// destination, and a dead-letter queue. A message is the unchanged EventBridge event, and
// its queue identifies its destination.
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

// The attributes of a message in the dead-letter queue. EventBridge sets the same ones on
// an event that it could not put in a queue, so one reader handles both.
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

// destinationID matches the destination's id, which the stack puts at the end of each
// queue's name.
var destinationID = regexp.MustCompile(`[a-z]+-[0-9a-f]{16}$`)

// Destination returns the ID of the destination that a queue serves, or "" if there is
// none.
func Destination(queueARN string) string { return destinationID.FindString(queueARN) }

// Detail returns the notification in a message, or nil if there is none.
func Detail(message string) []byte {
	var event struct{ Detail json.RawMessage }
	if json.Unmarshal([]byte(message), &event) != nil {
		return nil
	}
	return event.Detail
}

// url derives a queue's URL without calling SQS. The URLs in one account and region differ
// only in the queue's name.
func (q Queues) url(queueARN string) *string {
	return new(q.Failed[:strings.LastIndex(q.Failed, "/")+1] + queueARN[strings.LastIndex(queueARN, ":")+1:])
}

// Postpone hides a received message for wait, rounded up to whole seconds.
func (q Queues) Postpone(ctx context.Context, queueARN, receipt string, wait time.Duration) error {
	_, err := q.Client.ChangeMessageVisibility(ctx, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: q.url(queueARN), ReceiptHandle: &receipt, VisibilityTimeout: int32((wait + time.Second - 1) / time.Second),
	})
	return err
}

// GiveUp copies a message to the dead-letter queue. If SQS moved it instead, the reason
// would be lost, and the day spent on retries would count against the 14 days of
// retention.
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
