package awscall

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/testkit/localaws/iam"
	"github.com/useby/useby/internal/testkit/localaws/moto"
)

// input is every field of a JSON call that names a resource.
type input struct {
	TableName, IndexName string
	TransactItems        []map[string]struct{ TableName string }
	RequestItems         map[string]struct{}
	Key, Item            map[string]struct{ S string }
	QueueURL             string
	Entries              []struct{ EventBusName string }
	SecretID             string
}

// Permissions returns the permissions that the call requires. It fails on an unknown
// operation, so that no new kind of call goes unchecked.
func (c Call) Permissions() ([]iam.Permission, error) {
	var in input
	_ = json.Unmarshal(c.Body, &in) // A call that names no resource matches no grant.
	on := func(resource string) ([]iam.Permission, error) {
		key := cmp.Or(in.Key[deployment.AttrID].S, in.Item[deployment.AttrID].S)
		return []iam.Permission{{Action: strings.TrimSuffix(c.Name, "Batch"), Resource: resource, Key: key}}, nil
	}
	switch c.Name {
	case "dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:Query", "dynamodb:Scan":
		if in.IndexName != "" {
			return on(ARN("dynamodb", "table/"+in.TableName+"/index/"+in.IndexName))
		}
		return on(ARN("dynamodb", "table/"+in.TableName))
	case "dynamodb:BatchGetItem":
		var required []iam.Permission
		for table := range in.RequestItems {
			required = append(required, iam.Permission{Action: c.Name, Resource: ARN("dynamodb", "table/"+table)})
		}
		return required, nil
	case "dynamodb:TransactWriteItems":
		// IAM has no action for a transaction, only for its parts.
		var required []iam.Permission
		for _, part := range in.TransactItems {
			for kind, target := range part {
				required = append(required, iam.Permission{Action: "dynamodb:" + kind + "Item", Resource: ARN("dynamodb", "table/"+target.TableName)})
			}
		}
		return required, nil
	case "sqs:SendMessage", "sqs:SendMessageBatch", "sqs:ChangeMessageVisibility", "sqs:ChangeMessageVisibilityBatch",
		"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:DeleteMessageBatch":
		return on(ARN("sqs", path.Base(in.QueueURL)))
	case "events:PutEvents":
		var required []iam.Permission
		for _, entry := range in.Entries {
			required = append(required, iam.Permission{Action: c.Name, Resource: ARN("events", "event-bus/"+cmp.Or(entry.EventBusName, "default"))})
		}
		return required, nil
	case "secretsmanager:GetSecretValue":
		// Secrets Manager ends the ARN with six characters of its own.
		return on(ARN("secretsmanager", "secret:"+in.SecretID+"-AbCdEf"))
	case "sns:Publish":
		return on(c.form.Get("TopicArn"))
	case "sts:AssumeRole":
		return on(c.form.Get("RoleArn"))
	case "s3:PutObject", "s3:GetObject":
		return on(c.s3Resource())
	case "s3:ListObjectsV2":
		return []iam.Permission{{Action: "s3:ListBucket", Resource: c.s3Resource()}}, nil
	case "s3:DeleteObjects":
		return c.deletePermissions()
	}
	return nil, fmt.Errorf("the local AWS emulation does not know which permissions %s needs", c.Name)
}

// ARN returns the ARN of a resource in the emulated account and region.
func ARN(service, resource string) string {
	return strings.Join([]string{"arn:aws", service, moto.Region, moto.Account, resource}, ":")
}
