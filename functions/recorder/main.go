// Recorder is the Lambda function that writes the table's stream to the log in S3.
package main

import (
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/aws/s3log"
	"github.com/useby/useby/internal/core/wallclock"
)

func main() { lambdafn.Start(build) }

func build(awsConfig aws.Config, log *slog.Logger) (handlerFunc, error) {
	bucket, err := lambdafn.RequireEnv(deployment.EnvLogBucket)
	if err != nil {
		return nil, err
	}
	return newHandler(s3log.New(s3.NewFromConfig(awsConfig), bucket), wallclock.System{}, log), nil
}
