package awscall_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	eventtypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/useby/useby/internal/testkit/localaws/awscall"
)

func failure[T any](_ T, err error) error { return err }

// The server denies every call, and says in the refusal what the call needed.
func TestPermissionsOfSDKCalls(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call, err := awscall.Read(r)
		if err != nil {
			t.Error(err)
		}
		if required, err := call.Permissions(); err != nil {
			call.Deny(w, "unknown")
		} else {
			call.Deny(w, strings.ReplaceAll(fmt.Sprint(required), ":us-east-1:123456789012:", "~"))
		}
	}))
	defer server.Close()
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("local", "local", "")}
	ctx, table, bucket := t.Context(), dynamodb.NewFromConfig(cfg), s3.NewFromConfig(cfg)
	key := map[string]types.AttributeValue{"id": &types.AttributeValueMemberS{Value: "1"}}

	for _, c := range []struct {
		err  error
		want string
	}{
		{failure(table.GetItem(ctx, &dynamodb.GetItemInput{TableName: new("t"), Key: key})), "[dynamodb:GetItem on arn:aws:dynamodb~table/t]"},
		{failure(table.Query(ctx, &dynamodb.QueryInput{TableName: new("t"), IndexName: new("due")})), "[dynamodb:Query on arn:aws:dynamodb~table/t/index/due]"},
		{failure(table.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{
			{ConditionCheck: &types.ConditionCheck{TableName: new("t"), Key: key, ConditionExpression: new("x")}},
			{Put: &types.Put{TableName: new("u"), Item: key}},
		}})), "[dynamodb:ConditionCheckItem on arn:aws:dynamodb~table/t dynamodb:PutItem on arn:aws:dynamodb~table/u]"},
		{failure(table.DeleteTable(ctx, &dynamodb.DeleteTableInput{TableName: new("t")})), "unknown"},
		{failure(sqs.NewFromConfig(cfg).SendMessageBatch(ctx, &sqs.SendMessageBatchInput{
			QueueUrl: new(server.URL + "/1/q"), Entries: []sqstypes.SendMessageBatchRequestEntry{{Id: new("1"), MessageBody: new("m")}},
		})), "[sqs:SendMessage on arn:aws:sqs~q]"},
		{failure(eventbridge.NewFromConfig(cfg).PutEvents(ctx, &eventbridge.PutEventsInput{Entries: []eventtypes.PutEventsRequestEntry{{EventBusName: new("b")}, {}}})),
			"[events:PutEvents on arn:aws:events~event-bus/b events:PutEvents on arn:aws:events~event-bus/default]"},
		{failure(secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: new("a/b")})),
			"[secretsmanager:GetSecretValue on arn:aws:secretsmanager~secret:a/b-AbCdEf]"},
		{failure(sns.NewFromConfig(cfg).Publish(ctx, &sns.PublishInput{TopicArn: new("topic"), Message: new("m")})), "[sns:Publish on topic]"},
		{failure(sts.NewFromConfig(cfg).AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: new("role"), RoleSessionName: new("s")})), "[sts:AssumeRole on role]"},
		{failure(bucket.PutObject(ctx, &s3.PutObjectInput{Bucket: new("b"), Key: new("dt=1/k")})), "[s3:PutObject on arn:aws:s3:::b/dt=1/k]"},
		{failure(bucket.PutObject(ctx, &s3.PutObjectInput{Bucket: new("b"), Key: new("k"), Tagging: new("a=b")})), "unknown"},
		{failure(bucket.GetObject(ctx, &s3.GetObjectInput{Bucket: new("b"), Key: new("k")})), "[s3:GetObject on arn:aws:s3:::b/k]"},
		{failure(bucket.GetObject(ctx, &s3.GetObjectInput{Bucket: new("b"), Key: new("k"), VersionId: new("1")})), "unknown"},
		{failure(bucket.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: new("b"), Prefix: new("p/")})), "[s3:ListBucket on arn:aws:s3:::b]"},
		{failure(bucket.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: new("b")})), "unknown"},
		{failure(bucket.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: new("b"), Delete: &s3types.Delete{
			Objects: []s3types.ObjectIdentifier{{Key: new("dt=1/k")}, {Key: new("old"), VersionId: new("1")}},
		}})), "[s3:DeleteObject on arn:aws:s3:::b/dt=1/k s3:DeleteObjectVersion on arn:aws:s3:::b/old]"},
	} {
		refusal, ok := errors.AsType[smithy.APIError](c.err)
		if !ok || !strings.HasPrefix(refusal.ErrorCode(), "AccessDenied") || refusal.ErrorMessage() != c.want {
			t.Errorf("got %v, want access denied with %s", c.err, c.want)
		}
	}
}
