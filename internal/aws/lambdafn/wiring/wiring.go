// Package wiring builds what the register and sweeper functions both stand on. It
// is apart from the handlers so that the recorder links none of it.
package wiring

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/dynamo"
	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/aws/sqswakeup"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/wallclock"
)

// Load returns the configuration that was deployed with the function, and the tasks
// in the stack's table and queues. Its error names everything that is missing.
func Load(cloud aws.Config, log *slog.Logger) (*config.Config, *store.Tasks, error) {
	cfg, noConfig := config.Load(filepath.Join(os.Getenv("LAMBDA_TASK_ROOT"), deployment.ConfigFile))
	table, noTable := lambdafn.Setting(deployment.EnvTable)
	deadlines, noDeadlines := lambdafn.Setting(deployment.EnvDeadlinesQueue)
	looks, noLooks := lambdafn.Setting(deployment.EnvLooksQueue)
	if err := errors.Join(noConfig, noTable, noDeadlines, noLooks); err != nil {
		return nil, nil, err
	}
	clock := wallclock.System{}
	wakeups := &sqswakeup.Queues{Client: sqs.NewFromConfig(cloud), Deadlines: deadlines, Looks: looks, Clock: clock}
	return cfg, store.NewTasks(dynamo.New(dynamodb.NewFromConfig(cloud), table), wakeups, clock, log), nil
}
