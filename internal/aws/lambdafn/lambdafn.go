package lambdafn

import (
	"cmp"
	"context"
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
	// callTimeout bounds one try at a call to AWS. By default the SDK would wait on
	// a dead connection for as long as the function lives.
	callTimeout = 10 * time.Second
	// idleConnections spares a burst of sweeps a TLS handshake each. The SDK keeps 10.
	idleConnections = 64
)

// Start builds a function's handler, once, and serves invocations for ever. If the
// handler cannot be built, it logs why and exits.
func Start[In, Out any](build func(aws.Config, *slog.Logger) (func(context.Context, In) (Out, error), error)) {
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	exitOn := func(err error) {
		if err != nil {
			log.Error("the function cannot start", "error", err)
			os.Exit(1)
		}
	}
	client := awshttp.NewBuildableClient().WithTimeout(callTimeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost, t.MaxIdleConns = idleConnections, 2*idleConnections
	})
	cloud, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithHTTPClient(client))
	exitOn(err)
	handler, err := build(cloud, log)
	exitOn(err)
	lambda.Start(handler)
}

// Metrics returns the sink that publishes through a function's log.
func Metrics(log *slog.Logger) metrics.Sink {
	return emf.Sink{Log: log, Stack: cmp.Or(os.Getenv(deployment.EnvStack), "useby"), Now: time.Now}
}

// Setting returns an environment variable that a function cannot do without.
func Setting(name string) (string, error) {
	value := os.Getenv(name)
	if value == "" {
		return "", fmt.Errorf("%s is not set; the stack sets it, and under SAM --env-vars must", name)
	}
	return value, nil
}
