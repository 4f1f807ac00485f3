// Compactor is the Lambda function that merges the small files of the logs in S3.
package main

import (
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/aws/s3log"
)

func main() { lambdafn.Start(build) }

func build(awsConfig aws.Config, log *slog.Logger) (handlerFunc, error) {
	bucket, err := lambdafn.RequireEnv(deployment.EnvLogBucket)
	if err != nil {
		return nil, err
	}
	return newHandler(s3log.New(s3.NewFromConfig(awsConfig), bucket), log), nil
}
