package useby

import "github.com/useby/useby/internal/aws/deployment"

// ledgerEnvironment is the environment of a function that changes tasks.
func (u *Useby) ledgerEnvironment() map[string]*string {
	return map[string]*string{
		deployment.EnvTable:          u.Table.TableName(),
		deployment.EnvDeadlinesQueue: u.wakeUps.deadlines.QueueUrl(),
		deployment.EnvLooksQueue:     u.wakeUps.looks.QueueUrl(),
	}
}

// allowLedger lets a function read a task, write it and set its alarm.
func (u *Useby) allowLedger(f function) {
	f.allow(u.Table.TableArn(), "dynamodb:GetItem", "dynamodb:PutItem")
	f.allow(u.wakeUps.deadlines.QueueArn(), "sqs:SendMessage")
	f.allow(u.wakeUps.looks.QueueArn(), "sqs:SendMessage")
}
