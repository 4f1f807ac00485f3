package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/jsii-runtime-go"
)

// addTopic adds a topic that the stack's alarms may publish to. It is not encrypted, because
// CloudWatch cannot publish with the AWS-managed key for SNS.
func (u *Useby) addTopic(id string) awssns.Topic {
	topic := awssns.NewTopic(u, &id, &awssns.TopicProps{
		DisplayName: jsii.String("useby"),
		EnforceSSL:  jsii.Bool(true),
	})
	// Enforcing TLS replaces the default policy, which is what lets alarms publish.
	alarms := awscdk.Stack_Of(u).FormatArn(&awscdk.ArnComponents{
		Service:      jsii.String("cloudwatch"),
		Resource:     jsii.String("alarm"),
		ResourceName: jsii.String(u.names.unique + "-*"),
		ArnFormat:    awscdk.ArnFormat_COLON_RESOURCE_NAME,
	})
	topic.AddToResourcePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Principals: &[]awsiam.IPrincipal{awsiam.NewServicePrincipal(jsii.String("cloudwatch.amazonaws.com"), nil)},
		Actions:    jsii.Strings("sns:Publish"),
		Resources:  &[]*string{topic.TopicArn()},
		Conditions: &map[string]any{"ArnLike": map[string]*string{"aws:SourceArn": alarms}},
	}))
	return topic
}
