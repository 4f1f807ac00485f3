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

// role returns what the template allows the role with this ARN. Only the policies
// that name it count: a grant made in any other way is one that the rig refuses.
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
	needs, err := call.Needs()
	if err == nil {
		err = f.role.Load().Check(needs...)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return nil
}

// needs returns what Lambda asks of a function's role before it creates the mapping.
func (p mappingProperties) needs() (needs []iam.Need) {
	actions := []string{"dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator", "dynamodb:ListStreams"}
	if strings.HasPrefix(p.EventSourceArn, "arn:aws:sqs:") {
		actions = []string{"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"}
	}
	for _, action := range actions {
		needs = append(needs, iam.Need{Action: action, Resource: p.EventSourceArn})
	}
	if bucket := p.DestinationConfig.OnFailure.Destination; bucket != "" {
		needs = append(needs, iam.Need{Action: "s3:ListBucket", Resource: bucket}, iam.Need{Action: "s3:PutObject", Resource: bucket + "/aws/lambda/batch"})
	}
	return needs
}

// refuse notes a call that a function was not allowed to make.
func (r *Stack) refuse(why error) {
	r.log.Printf("rig: refused: %v", why)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused[why.Error()] = why
}

// Refused returns an error that lists the calls that the functions' roles did not
// allow, or nil if there were none. A function may get by without such a call, as
// it does without an alarm, so a test should ask even if all went well.
func (r *Stack) Refused() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var all []error
	for _, text := range slices.Sorted(maps.Keys(r.refused)) {
		all = append(all, r.refused[text])
	}
	return errors.Join(all...)
}
