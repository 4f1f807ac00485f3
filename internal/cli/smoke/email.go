package smoke

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/useby/useby/internal/aws/deployment/outputs"
)

// Subscription is what SNS says of aws.email. It is neither confirmed nor pending if it is missing.
type Subscription struct {
	Topic, Address     string
	Confirmed, Pending bool
}

var (
	errNoEmail      = errors.New("the stack has no aws.email")
	errFirstRelease = errors.New("the stack was deployed by an earlier useby, and its outputs do not name the email topic")
)

// FindSubscription looks for the stack's address among the subscribers of its email topic.
func FindSubscription(ctx context.Context, client sns.ListSubscriptionsByTopicAPIClient, stack outputs.Stack) (Subscription, error) {
	s := Subscription{Topic: stack.Outputs[outputs.EmailTopic], Address: stack.Outputs[outputs.EmailAddress]}
	switch {
	case stack.Outputs[outputs.AlarmTopic] == "":
		return s, errFirstRelease
	case s.Topic == "":
		return s, errNoEmail
	}
	for pages := sns.NewListSubscriptionsByTopicPaginator(client, &sns.ListSubscriptionsByTopicInput{TopicArn: &s.Topic}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return s, err
		}
		for _, listed := range page.Subscriptions {
			if strings.EqualFold(aws.ToString(listed.Endpoint), s.Address) {
				// Until it is confirmed, or after it is deleted, SNS lists a word in place of its ARN.
				id := aws.ToString(listed.SubscriptionArn)
				s.Confirmed, s.Pending = s.Confirmed || arn.IsARN(id), s.Pending || id == "PendingConfirmation"
			}
		}
	}
	return s, nil
}

// checkEmail fails only if it knows that no email arrives. A caller who may not read SNS can
// still test the rest.
func checkEmail(s Subscription, err error) Check {
	const unchecked, silent = "the subscription was not checked: ", ", so it gets no escalations or alarms"
	skipped := func(detail, fix string) Check { return Check{Part: Email, Result: Skipped, Detail: detail, Fix: fix} }
	switch {
	case errors.Is(err, errNoEmail):
		return skipped(err.Error()+", so alarms reach only the subscribers of its "+outputs.AlarmTopic, "")
	case errors.Is(err, errFirstRelease):
		return skipped(unchecked+err.Error(), "deploy this version, or look for the topic's subscription in the SNS console")
	case err != nil && s.Topic == "":
		return skipped(unchecked+err.Error(), "give --stack the stack's name, in place of any --from; you need cloudformation:DescribeStacks")
	case err != nil:
		return skipped(unchecked+err.Error(), "use AWS credentials that allow sns:ListSubscriptionsByTopic on "+s.Topic)
	case s.Confirmed:
		return passed(Email, "%s has confirmed its subscription", s.Address)
	case s.Pending:
		return failed(Email, s.Address+" has not confirmed its subscription, or SNS has suspended it"+silent,
			"open the link in SNS's email to that address, which lasts two days; for a new link, run "+s.subscribeCommand())
	}
	return failed(Email, s.Address+" is not subscribed"+silent+"; its link expired, or someone unsubscribed it",
		"run "+s.subscribeCommand()+", and open the link that SNS sends")
}

func (s Subscription) subscribeCommand() string {
	topic, _ := arn.Parse(s.Topic) // SNS has just accepted it.
	quoted := "'" + strings.ReplaceAll(s.Address, "'", `'\''`) + "'"
	return fmt.Sprintf("aws sns subscribe --region %s --topic-arn %s --protocol email --notification-endpoint %s", topic.Region, s.Topic, quoted)
}
