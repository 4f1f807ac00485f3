package localaws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/testkit/localaws/lambda"
)

// OutageText is the message of the errors that [Faults.Outage] causes.
const OutageText = "the test has taken this service down"

// Faults are the ways in which AWS can be made to misbehave. Message and record faults apply
// at delivery, so they also affect what was sent before they were set.
type Faults struct {
	// DropMessages deletes each queue message when it is due, undelivered.
	DropMessages bool
	// DuplicateMessages delivers each queue message to two invocations at once.
	DuplicateMessages bool
	// DuplicateRecords delivers each stream record alone, and again in its batch.
	DuplicateRecords bool
	// DiscardRecords sends each stream batch straight to its mapping's failure destination, as
	// Lambda does with a batch that has grown too old.
	DiscardRecords bool
	// Outage names a service, "s3" or "dynamodb", that answers all of the functions' calls with
	// 503. A test's own calls still succeed.
	Outage string
}

// SetFaults replaces the current faults.
func (s *Stack) SetFaults(faults Faults) { s.faults.Store(&faults) }

// Kill sends every function's processes SIGKILL, whatever they are doing, and
// returns once they are gone. Later invocations start cold.
func (s *Stack) Kill() { s.eachFunction((*lambda.Function).Kill) }

// Expire deletes an item as DynamoDB's TTL would, whatever its TTL attribute says.
func (s *Stack) Expire(ctx context.Context, id string) error {
	s.expired.Store(id, struct{}{})
	_, err := dynamodb.NewFromConfig(s.AWS()).DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName:                &s.Table,
		Key:                      map[string]types.AttributeValue{deployment.AttrID: &types.AttributeValueMemberS{Value: id}},
		ConditionExpression:      aws.String("attribute_exists(#id)"),
		ExpressionAttributeNames: map[string]string{"#id": deployment.AttrID},
	})
	if err != nil {
		return fmt.Errorf("expiring the item %q: %w", id, err)
	}
	return nil
}
