package useby

import "github.com/useby/useby/internal/aws/deployment"

// taskStoreEnvironment is the environment of a function that changes tasks.
func (u *Useby) taskStoreEnvironment() map[string]*string {
	return map[string]*string{
		deployment.EnvTable:          u.Table.TableName(),
		deployment.EnvDeadlinesQueue: u.wakeups.deadlines.QueueUrl(),
		deployment.EnvLooksQueue:     u.wakeups.looks.QueueUrl(),
	}
}

// allowTaskStore lets a function read a task, write it and schedule its wake-up.
func (u *Useby) allowTaskStore(f function) {
	f.allow(u.Table.TableArn(), "dynamodb:GetItem", "dynamodb:PutItem")
	f.allow(u.wakeups.deadlines.QueueArn(), "sqs:SendMessage")
	f.allow(u.wakeups.looks.QueueArn(), "sqs:SendMessage")
}
