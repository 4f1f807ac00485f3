package localaws

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/useby/useby/internal/testkit/localaws/awscall"
	"github.com/useby/useby/internal/testkit/localaws/moto"
	"github.com/useby/useby/internal/testkit/localaws/template"
)

// The resource types that are looked up in a template.
const (
	typeTable    = "AWS::DynamoDB::Table"
	typeFunction = "AWS::Lambda::Function"
	typeMapping  = "AWS::Lambda::EventSourceMapping"
	typeRule     = "AWS::Events::Rule"
	typeRoute    = "AWS::ApiGatewayV2::Route"
	typePolicy   = "AWS::IAM::Policy"
)

var pseudoParameters = map[string]string{
	"AWS::AccountId": moto.Account,
	"AWS::Partition": "aws",
	"AWS::Region":    moto.Region,
	"AWS::StackId":   awscall.ARN("cloudformation", "stack/"+stackName+"/00000000-0000-0000-0000-000000000000"),
	"AWS::StackName": stackName,
	"AWS::URLSuffix": "amazonaws.com",
}

// attributes holds what Ref and Fn::GetAtt give for one resource.
type attributes map[string]string

// attribute returns an attribute of a resource, which it creates if it is new. One
// that an earlier deployment created is left as it is.
func (d *deployer) attribute(ctx context.Context, id, name string) (string, error) {
	if value, ok := pseudoParameters[id]; ok {
		return value, nil
	}
	if d.resources[id] == nil {
		created, err := d.create(ctx, id)
		if err != nil {
			return "", fmt.Errorf("creating %s: %w", id, err)
		}
		d.resources[id] = created
	}
	// An attribute that is not emulated gets a placeholder, so a call that uses it fails.
	return cmp.Or(d.resources[id][name], id+"."+name), nil
}

// create creates in moto the resources that the functions call. Any other only gets a name: it
// is emulated elsewhere, like a route, or not needed, like an alarm. If one that a function
// needs is missing here, the proxy denies the unknown call.
func (d *deployer) create(ctx context.Context, id string) (attributes, error) {
	switch kind := d.Resources[id].Type; kind {
	case typeTable:
		return d.createTable(ctx, id)
	case "AWS::SQS::Queue":
		return d.createQueue(ctx, id)
	case "AWS::S3::Bucket":
		return d.createBucket(ctx, id)
	case "AWS::Events::EventBus":
		return d.createBus(ctx, id)
	case "AWS::SNS::Topic":
		return d.createTopic(ctx, id)
	case "AWS::SNS::Subscription":
		return d.createSubscription(ctx, id)
	case "AWS::ApiGatewayV2::Api":
		return attributes{template.Ref: id, "ApiEndpoint": d.URL}, nil
	case "":
		return nil, errors.New("the template has no such resource")
	default:
		return placeholder(kind, id), nil
	}
}

// placeholder returns the attributes of a resource that is not in moto. Its ARN ends in its
// logical id.
func placeholder(resourceType, id string) attributes {
	service, kind, _ := strings.Cut(strings.ToLower(strings.TrimPrefix(resourceType, "AWS::")), "::")
	return attributes{template.Ref: id, "Arn": awscall.ARN(service, kind+":"+id)}
}

// lastPart returns the name or logical id at the end of an ARN, a URL or a route's target.
func lastPart(text string) string { return text[strings.LastIndexAny(text, ":/")+1:] }

func (d *deployer) createTable(ctx context.Context, id string) (attributes, error) {
	// CloudFormation and the API spell these alike.
	p, err := properties[struct {
		AttributeDefinitions   []types.AttributeDefinition
		KeySchema              []types.KeySchemaElement
		GlobalSecondaryIndexes []types.GlobalSecondaryIndex
		BillingMode            types.BillingMode
		StreamSpecification    *types.StreamSpecification
	}](ctx, d, id)
	if err != nil {
		return nil, err
	}
	if p.StreamSpecification != nil {
		p.StreamSpecification.StreamEnabled = aws.Bool(true)
	}
	out, err := dynamodb.NewFromConfig(d.moto.Config()).CreateTable(ctx, &dynamodb.CreateTableInput{
		TableName:              &id,
		AttributeDefinitions:   p.AttributeDefinitions,
		KeySchema:              p.KeySchema,
		GlobalSecondaryIndexes: p.GlobalSecondaryIndexes,
		BillingMode:            p.BillingMode,
		StreamSpecification:    p.StreamSpecification,
	})
	if err != nil {
		return nil, err
	}
	table := out.TableDescription
	return attributes{template.Ref: id, "Arn": *table.TableArn, "StreamArn": aws.ToString(table.LatestStreamArn)}, nil
}

// queueProperties is an AWS::SQS::Queue. One with no name is named by its logical id.
type queueProperties struct {
	QueueName         string
	VisibilityTimeout *int32
	RedrivePolicy     json.RawMessage
}

// visibility returns the visibility timeout, in seconds.
func (p queueProperties) visibility() int32 {
	if p.VisibilityTimeout == nil {
		return 30
	}
	return *p.VisibilityTimeout
}

func (d *deployer) createQueue(ctx context.Context, id string) (attributes, error) {
	p, err := properties[queueProperties](ctx, d, id)
	if err != nil {
		return nil, err
	}
	settings := map[string]string{"VisibilityTimeout": strconv.Itoa(int(p.visibility()))}
	if p.RedrivePolicy != nil {
		settings["RedrivePolicy"] = string(p.RedrivePolicy)
	}
	name := cmp.Or(p.QueueName, id)
	out, err := sqs.NewFromConfig(d.moto.Config()).CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: settings})
	if err != nil {
		return nil, err
	}
	return attributes{template.Ref: *out.QueueUrl, "Arn": awscall.ARN("sqs", name), "QueueName": name}, nil
}

// queueID returns the logical id of the queue with this name.
func (s *Stack) queueID(name string) string {
	for id, known := range s.resources {
		if known["QueueName"] == name {
			return id
		}
	}
	return name
}

func (d *deployer) createBucket(ctx context.Context, id string) (attributes, error) {
	// A bucket's name has at most 63 characters. The end of a logical id is the unique part.
	name := strings.ToLower(id[max(len(id)-63, 0):])
	p, err := properties[struct {
		VersioningConfiguration *s3types.VersioningConfiguration
	}](ctx, d, id)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(d.moto.Config())
	if _, err = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name}); err == nil && p.VersioningConfiguration != nil {
		_, err = client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{Bucket: &name, VersioningConfiguration: p.VersioningConfiguration})
	}
	return attributes{template.Ref: name, "Arn": "arn:aws:s3:::" + name}, err
}

func (s *Stack) createSecrets(ctx context.Context) error {
	client := secretsmanager.NewFromConfig(s.moto.Config())
	for name, value := range s.options.Secrets {
		if _, err := client.CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: &name, SecretString: &value}); err != nil {
			return fmt.Errorf("creating the secret %q: %w", name, err)
		}
	}
	return nil
}
