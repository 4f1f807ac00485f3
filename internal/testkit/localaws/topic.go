package localaws

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/useby/useby/internal/testkit/localaws/awscall"
	"github.com/useby/useby/internal/testkit/localaws/template"
)

// Email is a message that was published to a topic, and when SNS got it.
type Email struct {
	At            time.Time
	Subject, Body string
}

// inbox keeps the emails, oldest first.
type inbox struct {
	mu     sync.Mutex
	emails []Email
}

func (i *inbox) add(publish awscall.Call) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.emails = append(i.emails, Email{At: time.Now(), Subject: publish.Parameter("Subject"), Body: publish.Parameter("Message")})
}

// Emails returns every email so far, oldest first.
func (s *Stack) Emails() []Email {
	s.inbox.mu.Lock()
	defer s.inbox.mu.Unlock()
	return slices.Clone(s.inbox.emails)
}

// MostInASecond returns the largest number of these emails that SNS got within any one second.
func MostInASecond(emails []Email) (most int) {
	first := 0
	for i, email := range emails {
		for email.At.Sub(emails[first].At) >= time.Second {
			first++
		}
		most = max(most, i-first+1)
	}
	return most
}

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
