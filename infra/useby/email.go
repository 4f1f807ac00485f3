package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/jsii-runtime-go"
)

// addEmail adds the topic that aws.email is subscribed to, for escalations and alarms.
// SNS sends it nothing until someone confirms the subscription.
func (u *Useby) addEmail() {
	if u.config.AWS.Email == "" {
		return
	}
	// The topic is not encrypted. CloudWatch cannot publish with the AWS-managed key for
	// SNS, and every message leaves as plain email anyway.
	u.email = awssns.NewTopic(u, jsii.String("Email"), &awssns.TopicProps{
		DisplayName: jsii.String("useby"),
		EnforceSSL:  jsii.Bool(true),
	})
	awssns.NewSubscription(u.email, jsii.String("Subscription"), &awssns.SubscriptionProps{
		Topic:    u.email,
		Protocol: awssns.SubscriptionProtocol_EMAIL,
		Endpoint: &u.config.AWS.Email,
	})
	// Enforcing TLS replaces the default policy, which is what lets alarms publish.
	stack := awscdk.Stack_Of(u)
	alarms := stack.FormatArn(&awscdk.ArnComponents{
		Service:      jsii.String("cloudwatch"),
		Resource:     jsii.String("alarm"),
		ResourceName: jsii.String(u.names.unique + "-*"),
		ArnFormat:    awscdk.ArnFormat_COLON_RESOURCE_NAME,
	})
	u.email.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{awsiam.NewServicePrincipal(jsii.String("cloudwatch.amazonaws.com"), nil)},
		Actions:    jsii.Strings("sns:Publish"),
		Resources:  &[]*string{u.email.TopicArn()},
		Conditions: &map[string]any{"ArnLike": map[string]*string{"aws:SourceArn": alarms}},
	}))
}
