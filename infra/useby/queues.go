package useby

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"
)

// wakeupQueues holds the queues for wake-ups. Deadlines have their own queue, so that a
// backlog of routine looks never delays a cancel.
type wakeupQueues struct {
	deadlines, looks, failed awssqs.Queue
}

func (u *Useby) addWakeupQueues() {
	timeout, failed := u.sweeperTimeout(), u.addDeadLetterQueue("FailedSweeps")
	u.wakeups = wakeupQueues{
		failed:    failed,
		deadlines: u.addQueue("Deadlines", timeout, failed),
		looks:     u.addQueue("Looks", timeout, failed),
	}
}

// addQueue adds a queue for a function with the given timeout, with the
// visibility timeout and the number of attempts that AWS advises.
func (u *Useby) addQueue(id string, timeout time.Duration, failed awssqs.Queue) awssqs.Queue {
	return awssqs.NewQueue(u, &id, &awssqs.QueueProps{
		VisibilityTimeout: seconds(6 * timeout),
		DeadLetterQueue:   &awssqs.DeadLetterQueue{Queue: failed, MaxReceiveCount: jsii.Number(5)},
		Encryption:        awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:        jsii.Bool(true),
	})
}

func (u *Useby) addDeadLetterQueue(id string) awssqs.Queue {
	return awssqs.NewQueue(u, &id, &awssqs.QueueProps{
		RetentionPeriod: days(14),
		Encryption:      awssqs.QueueEncryption_SQS_MANAGED,
		EnforceSSL:      jsii.Bool(true),
	})
}
