package localaws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/useby/useby/internal/testkit/localaws/awscall"
	"github.com/useby/useby/internal/testkit/localaws/iam"
)

// role returns what the template allows the role with this ARN. Only AWS::IAM::Policy
// resources that name it count, so a permission granted in any other way is denied.
func (d *deployer) role(ctx context.Context, arn string) (*iam.Role, error) {
	role := new(iam.Role)
	for _, id := range d.IDs(typePolicy) {
		p, err := properties[struct {
			Roles          []string
			PolicyDocument json.RawMessage
		}](ctx, d, id)
		if err == nil && slices.Contains(p.Roles, lastPart(arn)) {
			err = role.Attach(p.PolicyDocument)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
	}
	return role, nil
}

// authorise returns why the function may not make a call, or nil if it may.
func (f *function) authorise(call awscall.Call) error {
	required, err := call.Permissions()
	if err == nil {
		err = f.role.Load().Check(required...)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return nil
}

// permissions returns what Lambda requires of a function's role before it creates the mapping.
func (p mappingProperties) permissions() (required []iam.Permission) {
	actions := []string{"dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"}
	if strings.HasPrefix(p.EventSourceArn, "arn:aws:sqs:") {
		actions = []string{"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"}
	}
	for _, action := range actions {
		required = append(required, iam.Permission{Action: action, Resource: p.EventSourceArn})
	}
	if bucket := p.DestinationConfig.OnFailure.Destination; bucket != "" {
		required = append(required, iam.Permission{Action: "s3:ListBucket", Resource: bucket}, iam.Permission{Action: "s3:PutObject", Resource: bucket + "/aws/lambda/batch"})
	}
	return required
}

// recordDenied records a call that a function was not allowed to make.
func (s *Stack) recordDenied(why error) {
	s.log.Printf("localaws: denied: %v", why)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.denied[why.Error()] = why
}

// DeniedCalls returns an error that lists the calls that the functions' roles did not allow,
// or nil if there were none. A function can succeed without some calls, such as scheduling a
// wake-up, so a test should check this even if all went well.
func (s *Stack) DeniedCalls() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []error
	for _, text := range slices.Sorted(maps.Keys(s.denied)) {
		all = append(all, s.denied[text])
	}
	return errors.Join(all...)
}
