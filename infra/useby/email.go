package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/jsii-runtime-go"
)

// addEmail adds the topic that aws.email is subscribed to, for escalations and alarms.
// SNS sends it nothing until someone confirms the subscription, so neither may be replaced.
func (u *Useby) addEmail() {
	if u.config.AWS.Email == "" {
		return
	}
	u.email = u.addTopic("Email")
	awssns.NewSubscription(u.email, jsii.String("Subscription"), &awssns.SubscriptionProps{
		Topic:    u.email,
		Protocol: awssns.SubscriptionProtocol_EMAIL,
		Endpoint: &u.config.AWS.Email,
	})
}
