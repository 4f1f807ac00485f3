package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// oneOrMany is a list that a policy may write as a bare string.
type oneOrMany []string

func (list *oneOrMany) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = []byte("[" + string(text) + "]")
	}
	return json.Unmarshal(text, (*[]string)(list))
}

type statement struct {
	Effect           string
	Action, Resource oneOrMany
	Condition        json.RawMessage
}

func statements(t *testing.T, policy string) []statement {
	t.Helper()
	return decode[struct {
		PolicyDocument struct{ Statement []statement }
	}](t, resource(t, policy).Properties).PolicyDocument.Statement
}

// grants writes a line for each resource and action of a policy.
func grants(t *testing.T, policy string) (lines []string) {
	t.Helper()
	for _, s := range statements(t, policy) {
		for _, on := range s.Resource {
			for _, action := range s.Action {
				line := strings.Join([]string{s.Effect, on, action, string(s.Condition)}, " ")
				lines = append(lines, strings.TrimSpace(strings.TrimPrefix(line, "Allow")))
			}
		}
	}
	return lines
}

const failedBatchGrant = `FailedBatches.Arn/* s3:PutObject {"StringEquals":{"s3:ResourceAccount":"AWS::AccountId"}}`

// vpcGrants allows Lambda what it needs, and denies the same to the function's code.
func vpcGrants() (lines []string) {
	for _, action := range []string{
		"CreateNetworkInterface", "DescribeNetworkInterfaces", "DescribeSubnets", "DeleteNetworkInterface", "AssignPrivateIpAddresses", "UnassignPrivateIpAddresses",
	} {
		lines = append(lines, "* ec2:"+action, "Deny * ec2:"+action+` {"Null":{"lambda:SourceFunctionArn":"false"}}`)
	}
	return lines
}

func TestThePlainStackCanReachNoSecretRoleOrNetwork(t *testing.T) {
	var services []string
	for _, p := range propertiesByID[struct {
		PolicyDocument struct{ Statement []statement }
	}](t, plain, "AWS::IAM::Policy") {
		for _, s := range p.PolicyDocument.Statement {
			for _, action := range s.Action {
				service, _, _ := strings.Cut(action, ":")
				services = append(services, service)
			}
		}
	}
	slices.Sort(services)
	equal(t, "services", slices.Compact(services), []string{"dynamodb", "events", "logs", "s3", "sqs"})
}

func TestEachRoleHasOnlyWhatItUses(t *testing.T) {
	for function, want := range map[string][]string{
		"Register": {
			"Table.Arn dynamodb:GetItem", "Table.Arn dynamodb:PutItem", "Table.Arn dynamodb:Scan", "Table.Arn dynamodb:BatchGetItem",
			"Table.Arn/index/due dynamodb:Query", "Table.Arn/index/children dynamodb:Query",
			"Deadlines.Arn sqs:SendMessage", "Looks.Arn sqs:SendMessage",
		},
		"Sweeper": {
			"Table.Arn dynamodb:GetItem", "Table.Arn dynamodb:PutItem", "Table.Arn dynamodb:Scan", "Table.Arn dynamodb:BatchGetItem",
			"Table.Arn dynamodb:ConditionCheckItem", "Table.Arn/index/due dynamodb:Query", "Table.Arn/index/children dynamodb:Query",
			"Deadlines.Arn sqs:SendMessage", "Deadlines.Arn sqs:ReceiveMessage", "Deadlines.Arn sqs:DeleteMessage", "Deadlines.Arn sqs:GetQueueAttributes",
			"Looks.Arn sqs:SendMessage", "Looks.Arn sqs:ReceiveMessage", "Looks.Arn sqs:DeleteMessage", "Looks.Arn sqs:GetQueueAttributes",
			"arn:AWS::Partition:secretsmanager:AWS::Region:AWS::AccountId:secret:helpdesk-token-?????? secretsmanager:GetSecretValue",
			"arn:aws:iam::111122223333:role/renders sts:AssumeRole",
		},
		"Notifier": notifierGrants(),
		"Compactor": {
			"LogBucket.Arn s3:ListBucket",
			"LogBucket.Arn/compaction.json s3:GetObject", "LogBucket.Arn/compaction.json s3:PutObject",
			"LogBucket.Arn/events/* s3:GetObject", "LogBucket.Arn/events/* s3:DeleteObject", "LogBucket.Arn/events/*/merged-* s3:PutObject",
			"LogBucket.Arn/outcomes/* s3:GetObject", "LogBucket.Arn/outcomes/* s3:DeleteObject", "LogBucket.Arn/outcomes/*/merged-* s3:PutObject",
		},
		"Recorder": {
			"* dynamodb:ListStreams",
			"Table.StreamArn dynamodb:DescribeStream", "Table.StreamArn dynamodb:GetRecords", "Table.StreamArn dynamodb:GetShardIterator",
			"LogBucket.Arn/* s3:PutObject",
			"FailedBatches.Arn s3:ListBucket", failedBatchGrant,
		},
	} {
		if function == "Sweeper" || function == "Notifier" {
			want = append(want, vpcGrants()...)
		}
		got := grants(t, function+"RoleDefaultPolicy")
		log := function + "Log.Arn logs:"
		equal(t, function, got, append(want, log+"CreateLogStream", log+"PutLogEvents"))

		if role := decode[struct{ Role string }](t, resource(t, function+"Function").Properties).Role; role != function+"Role.Arn" {
			t.Errorf("%s runs as %s", function, role)
		}
	}
}

func TestBucketsAndQueuesNeedTLS(t *testing.T) {
	for _, name := range []string{"LogBucket", "FailedBatches", "Deadlines", "Looks", "FailedSweeps", "QueryResults"} {
		got := statements(t, name+"Policy")
		if len(got) != 1 || got[0].Effect != "Deny" || string(got[0].Condition) != `{"Bool":{"aws:SecureTransport":"false"}}` {
			t.Errorf("%s has the policy %s", name, got)
		}
	}
}
