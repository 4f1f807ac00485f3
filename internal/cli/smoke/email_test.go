package smoke

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sns/types"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/aws/deployment/outputs"
)

const topicARN = "arn:aws:sns:eu-west-2:123456789012:email"

// fakeTopic lists one subscription on each page, from its address and its ARN. moto confirms
// every subscription at once.
type fakeTopic struct {
	listed [][2]string
	err    error
}

func (f fakeTopic) ListSubscriptionsByTopic(_ context.Context, in *sns.ListSubscriptionsByTopicInput, _ ...func(*sns.Options)) (*sns.ListSubscriptionsByTopicOutput, error) {
	var out sns.ListSubscriptionsByTopicOutput
	if i, _ := strconv.Atoi(aws.ToString(in.NextToken)); i < len(f.listed) && *in.TopicArn == topicARN {
		out.Subscriptions, out.NextToken = []types.Subscription{{Endpoint: &f.listed[i][0], SubscriptionArn: &f.listed[i][1]}}, new(strconv.Itoa(i+1))
	}
	return &out, f.err
}

func TestTheEmailSubscriptionIsChecked(t *testing.T) {
	const address, subscribe = "oncall@example.com", "aws sns subscribe --region eu-west-2 --topic-arn " + topicARN + " --protocol email --notification-endpoint 'oncall@example.com'"
	withEmail := map[string]string{outputs.AlarmTopic: "alarms", outputs.EmailTopic: topicARN, outputs.EmailAddress: address}
	other := [2]string{"other@example.com", topicARN + ":1"}
	for _, c := range []struct {
		name        string
		outputs     map[string]string
		topic       fakeTopic
		want        Result
		detail, fix string
	}{
		{"confirmed", withEmail, fakeTopic{listed: [][2]string{other, {"OnCall@example.com", topicARN + ":2"}, {address, "Deleted"}}}, Passed, "has confirmed", ""},
		{"pending", withEmail, fakeTopic{listed: [][2]string{other, {address, "PendingConfirmation"}}}, Failed, "has not confirmed", subscribe},
		{"expired", withEmail, fakeTopic{listed: [][2]string{other}}, Failed, "is not subscribed", subscribe},
		{"unsubscribed", withEmail, fakeTopic{listed: [][2]string{{address, "Deleted"}}}, Failed, "is not subscribed", subscribe},
		{"the caller may not read SNS", withEmail, fakeTopic{err: errors.New("AuthorizationError")}, Skipped, "AuthorizationError", "sns:ListSubscriptionsByTopic on " + topicARN},
		{"no address", map[string]string{outputs.AlarmTopic: "alarms"}, fakeTopic{}, Skipped, "no aws.email", ""},
		{"the first release", map[string]string{outputs.LogBucket: "log"}, fakeTopic{}, Skipped, "an earlier useby", "deploy this version"},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := healthyDeployment(t)
			d.lookAfter = 0
			report := Run(t.Context(), Options{
				API: d, Timeout: time.Minute, OnWait: func(string) {}, OnCheck: func(Check) {},
				CallAnonymously: func(context.Context) (int, error) { return http.StatusForbidden, nil },
				Log:             func(context.Context) (logscan.Source, error) { return logscan.Folder(d.dir), nil },
				Email: func(ctx context.Context) (Subscription, error) {
					return FindSubscription(ctx, c.topic, outputs.Stack{Outputs: c.outputs})
				},
			})
			got := report.Checks[len(report.Checks)-1]
			if got.Part != Email || got.Result != c.want || report.Passed != (c.want != Failed) || !strings.Contains(got.Detail, c.detail) || !strings.Contains(got.Fix, c.fix) {
				t.Errorf("got %+v", report)
			}
		})
	}
}
