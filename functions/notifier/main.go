// Notifier is the Lambda function that puts the table's events on the stack's bus, and
// delivers webhooks, Slack messages and email. The stream and the delivery queues run it.
package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/lambdafn"
	"github.com/useby/useby/internal/aws/secretsmanager"
	"github.com/useby/useby/internal/aws/sqsdelivery"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/notify"
)

func main() { lambdafn.Start(build) }

func build(cloud aws.Config, log *slog.Logger) (Handler, error) {
	cfg, noConfig := config.Load(filepath.Join(os.Getenv("LAMBDA_TASK_ROOT"), deployment.ConfigFile))
	bus, noBus := lambdafn.Setting(deployment.EnvEventBus)
	failed, noQueue := lambdafn.Setting(deployment.EnvFailedDeliveriesQueue)
	apiURL, noAPI := lambdafn.Setting(deployment.EnvAPIURL)
	if err := errors.Join(noConfig, noBus, noQueue, noAPI); err != nil {
		return nil, err
	}
	n := &Notifier{
		Bus:     eventbridge.NewFromConfig(cloud),
		BusName: bus,
		Queues:  sqsdelivery.Queues{Client: sqs.NewFromConfig(cloud), Failed: failed},
		Sender: notify.NewSender(notify.Options{
			Destinations: notify.Destinations(cfg),
			Secrets:      secretsmanager.New(cloud),
			APIURL:       apiURL,
			Mail:         mailer(sns.NewFromConfig(cloud)),
			Now:          time.Now,
			Log:          log,
		}),
		Log: log,
	}
	return n.Handle, nil
}

// mailer asks for the topic only when it needs it, since a stack without aws.email has none.
func mailer(client *sns.Client) func(ctx context.Context, subject, body string) error {
	return func(ctx context.Context, subject, body string) error {
		topic, err := lambdafn.Setting(deployment.EnvEmailTopic)
		if err == nil {
			_, err = client.Publish(ctx, &sns.PublishInput{TopicArn: &topic, Subject: &subject, Message: &body})
		}
		return err
	}
}
