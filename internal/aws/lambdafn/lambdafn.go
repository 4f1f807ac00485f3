// Package lambdafn holds what all the Lambda functions share: start-up, environment
// variables, metrics and the reply deadline. The handlers are in functions/.
//
// Every function links this package, so it must not import an AWS service's client.
package lambdafn

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/emf"
	"github.com/useby/useby/internal/core/metrics"
)

const (
	// callTimeout limits one attempt at a call to AWS. By default the SDK would wait on a
	// dead connection until the function times out.
	callTimeout = 10 * time.Second
	// maxIdleConnections is per host. With the SDK's default of 10, most calls in a burst
	// of sweeps would need a new TLS handshake.
	maxIdleConnections = 64
)

// Start builds a function's handler once, and then serves invocations. It never returns.
// If the handler cannot be built, it logs the error and exits.
func Start[In, Out any](build func(aws.Config, *slog.Logger) (func(context.Context, In) (Out, error), error)) {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	exitOn := func(err error) {
		if err != nil {
			log.Error("the function cannot start", "error", err)
			os.Exit(1)
		}
	}
	// Go reads the root certificates at the first TLS handshake, and Amazon Linux holds each
	// twice. That would delay the first event, which gets only a share of a processor. A
	// failure here is reported by that handshake.
	_, _ = x509.SystemCertPool()
	client := awshttp.NewBuildableClient().WithTimeout(callTimeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost, t.MaxIdleConns = maxIdleConnections, 2*maxIdleConnections
	})
	awsConfig, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithHTTPClient(client))
	exitOn(err)
	handler, err := build(awsConfig, log)
	exitOn(err)
	lambda.Start(handler)
}

// Metrics returns the sink that publishes through a function's log.
func Metrics(log *slog.Logger) metrics.Sink {
	return emf.Sink{Log: log, Stack: cmp.Or(os.Getenv(deployment.EnvStack), "useby"), Now: time.Now}
}

// RequireEnv returns the value of an environment variable, or an error if it is not set.
func RequireEnv(name string) (string, error) {
	value := os.Getenv(name)
	if value == "" {
		return "", fmt.Errorf("%s is not set; the stack sets it, and under SAM --env-vars must", name)
	}
	return value, nil
}
