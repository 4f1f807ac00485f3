// Register is the Lambda function behind the HTTP API.
package main

import (
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/aws/lambdafn/wiring"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/httpapi"
)

func main() { lambdafn.Start(build) }

func build(awsConfig aws.Config, log *slog.Logger) (handlerFunc, error) {
	cfg, tasks, err := wiring.Load(awsConfig, log)
	if err != nil {
		return nil, err
	}
	return newHandler(httpapi.New(control.New(cfg, tasks, wallclock.System{}, log), log)), nil
}
