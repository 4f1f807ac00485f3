// Sweeper is the Lambda function that looks at due tasks and cancels those that
// have expired. A schedule and two queues run it.
package main

import (
	"context"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/aws/lambdafn/wiring"
	"github.com/useby/useby/internal/aws/secretsmanager"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/wallclock"
)

func main() { lambdafn.Start(build) }

func build(cloud aws.Config, log *slog.Logger) (Handler, error) {
	cfg, tasks, err := wiring.Load(cloud, log)
	if err != nil {
		return nil, err
	}
	pushURL, err := lambdafn.Setting(deployment.EnvPushURL)
	if err != nil && cfg.Pushes() {
		return nil, err
	}
	agents := agent.New(cfg.Agents, agent.Options{
		PushURL: pushURL,
		Secrets: secretsmanager.New(cloud),
		AWS:     func(context.Context) (aws.Config, error) { return cloud, nil },
	})
	core := sweep.New(tasks, agents, wallclock.System{}, log)
	core.Metrics = lambdafn.Metrics(log)
	return New(core, adopt.New(cfg, tasks, agents, wallclock.System{}, log), cfg, log), nil
}
