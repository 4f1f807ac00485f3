//go:build !quick

package sqswakeup

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/testkit/localaws/moto"
)

func TestAWakeupArrivesInItsAgentsGroup(t *testing.T) {
	server, err := moto.Start(t.Context())
	must(t, err)
	defer server.Close()
	client := sqs.NewFromConfig(server.Config())
	queue, err := client.CreateQueue(t.Context(), &sqs.CreateQueueInput{QueueName: aws.String("deadlines")})
	must(t, err)

	q := &Queues{Client: client, Deadlines: *queue.QueueUrl, Clock: wallclock.System{}}
	must(t, q.Schedule(t.Context(), store.Wakeup{ID: "abc", Due: 1500, Agent: "quotes", Urgent: true}))
	out, err := client.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{
		QueueUrl: queue.QueueUrl, WaitTimeSeconds: 20, MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	})
	must(t, err)
	if len(out.Messages) != 1 || *out.Messages[0].Body != `{"id":"abc","due":1500}` || out.Messages[0].Attributes["MessageGroupId"] != "quotes" {
		t.Errorf("got %+v", out.Messages)
	}
}
