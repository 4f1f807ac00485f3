// Package sqswakeup schedules wake-ups as delayed SQS messages.
package sqswakeup

import (
	"context"
	"encoding/json"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

// sendTimeout limits one Send, including retries. The task is already saved and does
// not depend on its wake-up, so an SQS outage must not use up the caller's time.
const sendTimeout = 5 * time.Second

// Queues is a store.Wakeups on two standard queues, so that a backlog of routine looks
// cannot delay a deadline.
type Queues struct {
	Client *sqs.Client
	// Deadlines and Looks are the URLs of the queues for urgent and routine wake-ups.
	Deadlines, Looks string
	Clock            wallclock.Clock
}

// Schedule implements store.Wakeups.
func (q *Queues) Schedule(ctx context.Context, wakeup store.Wakeup) error {
	body, err := json.Marshal(wakeup)
	if err != nil {
		return err
	}
	// SQS delays are whole seconds. A deadline's delay is rounded down, and the sweeper
	// sleeps for the rest. A look's is rounded up, because it is not worth paying for that
	// sleep.
	url, wait := q.Deadlines, wakeup.Due.Sub(task.At(q.Clock.Now()))
	if !wakeup.Urgent {
		url, wait = q.Looks, wait+task.Second-1
	}
	delay := min(max(wait, 0), store.MaxWakeupDelay).Std()
	return Queue{client: q.Client, url: url}.Send(ctx, Message{Body: string(body), Agent: wakeup.Agent}, delay)
}
