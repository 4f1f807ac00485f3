package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/deployment"
)

// addTable adds the table. It is retained when the stack is deleted, so it has no fixed
// name, which would conflict with a later stack's table.
func (u *Useby) addTable() {
	u.Table = awsdynamodb.NewTable(u, jsii.String("Table"), &awsdynamodb.TableProps{
		PartitionKey:        attribute(deployment.AttrID, awsdynamodb.AttributeType_STRING),
		BillingMode:         awsdynamodb.BillingMode_PAY_PER_REQUEST,
		Stream:              awsdynamodb.StreamViewType_NEW_AND_OLD_IMAGES,
		TimeToLiveAttribute: jsii.String(deployment.AttrExpires),
		Encryption:          awsdynamodb.TableEncryption_AWS_MANAGED,
		DeletionProtection:  jsii.Bool(true),
		RemovalPolicy:       awscdk.RemovalPolicy_RETAIN,
		PointInTimeRecoverySpecification: &awsdynamodb.PointInTimeRecoverySpecification{
			PointInTimeRecoveryEnabled: jsii.Bool(true),
		},
	})
	u.Table.AddGlobalSecondaryIndex(&awsdynamodb.GlobalSecondaryIndexProps{
		IndexName:      jsii.String(deployment.DueIndex),
		PartitionKey:   attribute(deployment.AttrShard, awsdynamodb.AttributeType_NUMBER),
		SortKey:        attribute(deployment.AttrSweepAt, awsdynamodb.AttributeType_NUMBER),
		ProjectionType: awsdynamodb.ProjectionType_KEYS_ONLY,
	})
	u.Table.AddGlobalSecondaryIndex(&awsdynamodb.GlobalSecondaryIndexProps{
		IndexName:      jsii.String(deployment.ChildrenIndex),
		PartitionKey:   attribute(deployment.AttrParent, awsdynamodb.AttributeType_STRING),
		SortKey:        attribute(deployment.AttrID, awsdynamodb.AttributeType_STRING),
		ProjectionType: awsdynamodb.ProjectionType_KEYS_ONLY,
	})
}

func attribute(name string, kind awsdynamodb.AttributeType) *awsdynamodb.Attribute {
	return &awsdynamodb.Attribute{Name: &name, Type: kind}
}
