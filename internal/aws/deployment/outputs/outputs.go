// Package outputs finds a deployment's resources from its stack's outputs. It is separate
// from deployment so that the functions do not link the CloudFormation client.
package outputs

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// The outputs that commands rely on.
const (
	APIURL           = "ApiUrl"
	LogBucket        = "LogBucket"
	FailedBatches    = "FailedBatchesBucket"
	FailedDeliveries = "FailedDeliveriesQueueUrl"
	Recorder         = "RecorderFunction"
	Notifier         = "NotifierFunction"
	// AlarmTopic is in every stack but those of the first release. The two after it are there
	// only if the configuration also has aws.email.
	AlarmTopic   = "AlarmTopicArn"
	EmailTopic   = "EmailTopicArn"
	EmailAddress = "EmailAddress"
)

// Stack is a deployed stack.
type Stack struct {
	Name    string
	Outputs map[string]string
}

// ByName returns the stack with this name.
func ByName(ctx context.Context, cfg aws.Config, name string) (Stack, error) {
	described, err := cloudformation.NewFromConfig(cfg).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if err != nil {
		return Stack{}, fmt.Errorf("reading the outputs of stack %s in %s: %w", name, cfg.Region, err)
	}
	if len(described.Stacks) == 0 {
		return Stack{}, fmt.Errorf("there is no stack %s in %s", name, cfg.Region)
	}
	return stackOf(described.Stacks[0]), nil
}

// ByAPIURL returns the stack whose API is at this address.
func ByAPIURL(ctx context.Context, cfg aws.Config, address string) (Stack, error) {
	pages := cloudformation.NewDescribeStacksPaginator(cloudformation.NewFromConfig(cfg), &cloudformation.DescribeStacksInput{})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return Stack{}, fmt.Errorf("listing the stacks in %s: %w", cfg.Region, err)
		}
		for _, described := range page.Stacks {
			if s := stackOf(described); strings.EqualFold(strings.TrimRight(s.Outputs[APIURL], "/"), address) {
				return s, nil
			}
		}
	}
	return Stack{}, fmt.Errorf("no stack in %s has the %s %s", cfg.Region, APIURL, address)
}

func stackOf(described types.Stack) Stack {
	s := Stack{Name: aws.ToString(described.StackName), Outputs: map[string]string{}}
	for _, output := range described.Outputs {
		s.Outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return s
}

// Require returns an error that lists any of the named outputs that the stack lacks.
func (s Stack) Require(names ...string) error {
	var missing []string
	for _, name := range names {
		if s.Outputs[name] == "" {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return fmt.Errorf("stack %s has no output %s; is it useby's?", s.Name, strings.Join(missing, " or "))
	}
	return nil
}
