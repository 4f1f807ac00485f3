package localaws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/useby/useby/internal/testkit/localaws/template"
)

func (d *deployer) createTopic(ctx context.Context, id string) (attributes, error) {
	out, err := sns.NewFromConfig(d.moto.Config()).CreateTopic(ctx, &sns.CreateTopicInput{Name: &id})
	if err != nil {
		return nil, err
	}
	return attributes{template.Ref: *out.TopicArn, "TopicArn": *out.TopicArn, "TopicName": id}, nil
}

// createSubscription accepts only email, which moto records and never sends. moto would really
// call a subscribed URL.
func (d *deployer) createSubscription(ctx context.Context, id string) (attributes, error) {
	p, err := properties[struct{ TopicArn, Protocol, Endpoint string }](ctx, d, id)
	if err != nil {
		return nil, err
	}
	if p.Protocol != "email" {
		return nil, fmt.Errorf("the local AWS emulation supports only subscriptions by email, not %q", p.Protocol)
	}
	_, err = sns.NewFromConfig(d.moto.Config()).Subscribe(ctx, &sns.SubscribeInput{TopicArn: &p.TopicArn, Protocol: &p.Protocol, Endpoint: &p.Endpoint})
	return placeholder("AWS::SNS::Subscription", id), err
}
