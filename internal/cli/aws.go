package cli

import (
	"context"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// loadCloud reads the user's AWS configuration, for this region if one is given.
func loadCloud(ctx context.Context, region string) (aws.Config, error) {
	return (&history{region: region}).aws(ctx)
}

func bucketClient(cloud aws.Config) *s3.Client {
	return s3.NewFromConfig(cloud, func(o *s3.Options) {
		// An emulator has no host name for each bucket.
		o.UsePathStyle = cloud.BaseEndpoint != nil || os.Getenv("AWS_ENDPOINT_URL_S3") != ""
		o.DisableLogOutputChecksumValidationSkipped = true
	})
}
