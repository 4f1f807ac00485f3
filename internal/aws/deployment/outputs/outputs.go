// Package outputs finds a deployment's parts from its stack's outputs.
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
)

// Stack is a deployed stack.
type Stack struct {
	Name    string
	Outputs map[string]string
}

// Named returns the stack with this name.
func Named(ctx context.Context, cloud aws.Config, name string) (Stack, error) {
	described, err := cloudformation.NewFromConfig(cloud).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if err != nil {
		return Stack{}, fmt.Errorf("reading the outputs of stack %s in %s: %w", name, cloud.Region, err)
	}
	if len(described.Stacks) == 0 {
		return Stack{}, fmt.Errorf("there is no stack %s in %s", name, cloud.Region)
	}
	return read(described.Stacks[0]), nil
}

// Serving returns the stack whose API is at this address.
func Serving(ctx context.Context, cloud aws.Config, address string) (Stack, error) {
	pages := cloudformation.NewDescribeStacksPaginator(cloudformation.NewFromConfig(cloud), &cloudformation.DescribeStacksInput{})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return Stack{}, fmt.Errorf("listing the stacks in %s: %w", cloud.Region, err)
		}
		for _, described := range page.Stacks {
			if s := read(described); strings.EqualFold(strings.TrimRight(s.Outputs[APIURL], "/"), address) {
				return s, nil
			}
		}
	}
	return Stack{}, fmt.Errorf("no stack in %s has the %s %s", cloud.Region, APIURL, address)
}

func read(described types.Stack) Stack {
	s := Stack{Name: aws.ToString(described.StackName), Outputs: map[string]string{}}
	for _, output := range described.Outputs {
		s.Outputs[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
	}
	return s
}

// Require names those of the outputs that the stack lacks.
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
