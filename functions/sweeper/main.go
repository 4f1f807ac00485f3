// Sweeper is the Lambda function that looks at due tasks and cancels those that
// have expired. A schedule and two queues run it.
package main

import (
	"context"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/a2a/limiter"
	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/aws/lambdafn/wiring"
	"github.com/useby/useby/internal/aws/secretsmanager"
	"github.com/useby/useby/internal/aws/sqswakeup"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
)

func main() { lambdafn.Start(build) }

func build(awsConfig aws.Config, log *slog.Logger) (handlerFunc, error) {
	cfg, tasks, err := wiring.Load(awsConfig, log)
	if err != nil {
		return nil, err
	}
	pushURL, err := lambdafn.RequireEnv(deployment.EnvPushURL)
	if err != nil && cfg.Pushes() {
		return nil, err
	}
	agents := agent.New(cfg.Agents, agent.Options{
		PushURL: pushURL,
		Sharing: limiter.Sharing{Store: tasks, Log: log},
		Secrets: secretsmanager.New(awsConfig),
		AWS:     func(context.Context) (aws.Config, error) { return awsConfig, nil },
	})
	sweeper := sweep.New(tasks, agents, wallclock.System{}, log)
	sweeper.Metrics = lambdafn.Metrics(log)
	// Each retry takes a message, an invocation and a write, even if it makes no call.
	sweeper.OutageGap = 2 * task.Minute
	return newHandler(cfg, parts{
		table: tasks.Store.(closedIndex), sweeper: sweeper, agents: agents, log: log,
		adopter: adopt.New(cfg, tasks, agents, wallclock.System{}, log),
		findQueue: func(arn string) queue {
			if found, ok := tasks.Wakeups.(*sqswakeup.Queues).ByARN(arn); ok {
				return found
			}
			return nil
		},
	}), nil
}
