package useby

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awseventstargets"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/httpapi"
)

// sweepWindow is how long an invocation goes on taking up tasks. It ends before
// the next scheduled one begins.
const sweepWindow = 50 * time.Second

// sweeperTimeout leaves room to finish with the slowest agent's task, though it
// was taken up at the very end of the window.
func (u *Useby) sweeperTimeout() time.Duration {
	return sweepWindow + sweep.Budget(u.config.LongestTimeout())
}

// addSweeper adds the function that calls agents, and the triggers that wake it.
func (u *Useby) addSweeper() {
	f := u.addFunction("Sweeper", functionSpec{
		name:        sweeper,
		description: "useby: looks at tasks, and cancels them at their deadlines",
		timeout:     u.sweeperTimeout(),
		environment: u.ledgerEnvironment(),
		// Each look sets the alarm for the next, and Lambda would cut that chain
		// at about 16. It is bounded by the task's policy instead.
		callsItself: true,
	})
	f.AddEnvironment(jsii.String(deployment.EnvPushURL), jsii.String(*u.API.ApiEndpoint()+httpapi.PushPath), nil)
	u.SweeperRole = f.Role()
	u.allowLedger(f)
	f.allow(u.Table.TableArn(), "dynamodb:ConditionCheckItem")
	f.allow(jsii.String(*u.Table.TableArn()+"/index/"+deployment.DueIndex), "dynamodb:Query")
	f.allowAgentCredentials(u.config.Agents)

	f.consume("Deadlines", u.wakeUps.deadlines)
	f.consume("Looks", u.wakeUps.looks)
	f.runEachMinute()
	f.excuseWildcards(f.joinVPC(u.config.AWS.VPC)...)
}

// consume feeds the function from a queue. There is no batch window, since even a
// short one can hold a message back for 20 seconds.
func (f function) consume(id string, queue awssqs.Queue) {
	f.allow(queue.QueueArn(), "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes")
	f.addMapping(id, &awslambda.CfnEventSourceMappingProps{
		EventSourceArn: queue.QueueArn(),
		BatchSize:      jsii.Number(10),
	})
}

// runEachMinute adds the schedule. Neither EventBridge nor Lambda retries a tick
// or keeps one for long, because the next does the same work.
func (f function) runEachMinute() {
	minute := seconds(time.Minute)
	f.ConfigureAsyncInvoke(&awslambda.EventInvokeConfigOptions{RetryAttempts: jsii.Number(0), MaxEventAge: minute})
	awsevents.NewRule(f.scope, jsii.String("Schedule"), &awsevents.RuleProps{
		Schedule: awsevents.Schedule_Rate(minute),
		Targets: &[]awsevents.IRuleTarget{
			awseventstargets.NewLambdaFunction(f.Function, &awseventstargets.LambdaFunctionProps{
				RetryAttempts: jsii.Number(0),
				MaxEventAge:   minute,
			}),
		},
	})
}
