// Package sqswakeup is an alarm clock made of delayed SQS messages.
package sqswakeup

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

// patience bounds one Set, retries included. The task is already saved and can do
// without its alarm, so trouble at SQS must not use up the caller's time.
const patience = 5 * time.Second

// Queues is a store.Wakeups on two standard queues, so that no flood of routine
// looks stands in front of a deadline.
type Queues struct {
	Client *sqs.Client
	// Deadlines and Looks are the URLs of the queues for urgent alarms and the rest.
	Deadlines, Looks string
	Clock            wallclock.Clock
}

// Schedule implements store.Wakeups.
func (q *Queues) Schedule(ctx context.Context, alarm store.Wakeup) error {
	body, err := json.Marshal(alarm)
	if err != nil {
		return err
	}
	// SQS counts whole seconds. A deadline's message comes early and the sweeper
	// waits out the rest; a look is not worth paying for that wait.
	queue, wait := q.Deadlines, alarm.Due.Sub(task.At(q.Clock.Now()))
	if !alarm.Urgent {
		queue, wait = q.Looks, wait+task.Second-1
	}

	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	_, err = q.Client.SendMessage(ctx, &sqs.SendMessageInput{
		QueueUrl:     &queue,
		MessageBody:  aws.String(string(body)),
		DelaySeconds: int32(min(max(wait, 0), store.MaxWakeupDelay) / task.Second),
		// On a standard queue, groups keep a flooding agent from delaying the others.
		MessageGroupId: &alarm.Agent,
	})
	if err != nil {
		return fmt.Errorf("sending to %s: %w", queue, err)
	}
	return nil
}
