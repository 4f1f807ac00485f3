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
const OutageText = "the rig has taken this service down"

// Faults are the ways in which AWS misbehaves. A trigger's strikes at delivery, so
// it also affects a message that was sent before it was set.
type Faults struct {
	// DropMessages deletes each queue message when it is due, undelivered.
	DropMessages bool
	// DoubleMessages delivers each queue message to two invocations at once.
	DoubleMessages bool
	// DoubleRecords delivers each stream record alone, and again in its batch.
	DoubleRecords bool
	// DiscardRecords gives up on each stream batch at once, as Lambda does on one that
	// has grown too old: it goes, undelivered, to its mapping's failure destination.
	DiscardRecords bool
	// Outage names a service, "s3" or "dynamodb", that answers every call of the
	// functions' with 503. A test's own calls still get through.
	Outage string
}

// SetFaults replaces the faults in force.
func (r *Stack) SetFaults(faults Faults) { r.faults.Store(&faults) }

// Kill sends every function's processes SIGKILL, whatever they are doing, and
// returns once they are gone. Later invocations start cold.
func (r *Stack) Kill() { r.eachFunction((*lambda.Function).Kill) }

// Expire deletes an item as DynamoDB's TTL would, whatever its TTL attribute says.
func (r *Stack) Expire(ctx context.Context, id string) error {
	r.expired.Store(id, struct{}{})
	_, err := dynamodb.NewFromConfig(r.AWS()).DeleteItem(ctx, &dynamodb.DeleteItemInput{
		TableName:                &r.Table,
		Key:                      map[string]types.AttributeValue{deployment.AttrID: &types.AttributeValueMemberS{Value: id}},
		ConditionExpression:      aws.String("attribute_exists(#id)"),
		ExpressionAttributeNames: map[string]string{"#id": deployment.AttrID},
	})
	if err != nil {
		return fmt.Errorf("expiring the item %q: %w", id, err)
	}
	return nil
}
