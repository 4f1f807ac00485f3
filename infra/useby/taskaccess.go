package useby

import (
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/deployment"
)

// taskStoreEnvironment is the environment of a function that changes tasks.
func (u *Useby) taskStoreEnvironment() map[string]*string {
	return map[string]*string{
		deployment.EnvTable:          u.Table.TableName(),
		deployment.EnvDeadlinesQueue: u.wakeups.deadlines.QueueUrl(),
		deployment.EnvLooksQueue:     u.wakeups.looks.QueueUrl(),
	}
}

// allowTaskStore lets a function find and read tasks, write them and schedule their wake-ups.
func (u *Useby) allowTaskStore(f function) {
	f.allow(u.Table.TableArn(), "dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Scan", "dynamodb:BatchGetItem")
	for _, index := range []string{deployment.DueIndex, deployment.ChildrenIndex} {
		f.allow(jsii.String(*u.Table.TableArn()+"/index/"+index), "dynamodb:Query")
	}
	f.allow(u.wakeups.deadlines.QueueArn(), "sqs:SendMessage")
	f.allow(u.wakeups.looks.QueueArn(), "sqs:SendMessage")
}
