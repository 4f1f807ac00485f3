package localaws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/useby/useby/internal/testkit/localaws/lambda"
)

// mappingProperties is an AWS::Lambda::EventSourceMapping.
type mappingProperties struct {
	EventSourceArn                 string
	FunctionName                   string
	BatchSize                      int32
	MaximumBatchingWindowInSeconds int
	StartingPosition               string
	FunctionResponseTypes          []string
	ScalingConfig                  struct{ MaximumConcurrency int }
	FilterCriteria                 struct{ Filters []struct{ Pattern string } }
	DestinationConfig              struct{ OnFailure struct{ Destination string } }
}

func (d *deployer) mapping(ctx context.Context, id string, p mappingProperties) (trigger, error) {
	f, err := d.function(p.FunctionName)
	if err == nil {
		err = f.role.Load().Check(p.permissions()...)
	}
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(p.EventSourceArn, "arn:aws:sqs:"):
		return d.queueMapping(ctx, f.Function, p)
	case strings.HasPrefix(p.EventSourceArn, "arn:aws:dynamodb:"):
		return d.streamMapping(ctx, id, f.Function, p)
	}
	return nil, fmt.Errorf("the local AWS emulation cannot read from %s", p.EventSourceArn)
}

// invokeBatch sends a function a batch whose records have the given ids, and returns the ids
// that failed. As on Lambda, an error fails all of them.
func invokeBatch[Event any](ctx context.Context, f *lambda.Function, p mappingProperties, event Event, ids []string) ([]string, error) {
	reply, err := lambda.InvokeWithRetries[struct {
		BatchItemFailures []struct{ ItemIdentifier string }
	}](ctx, f, event)
	if err != nil {
		return ids, err
	}
	if !slices.Contains(p.FunctionResponseTypes, "ReportBatchItemFailures") {
		return nil, nil
	}
	var failed []string
	for _, failure := range reply.BatchItemFailures {
		if !slices.Contains(ids, failure.ItemIdentifier) {
			return ids, fmt.Errorf("the function says that %q failed, which is not in the batch", failure.ItemIdentifier)
		}
		failed = append(failed, failure.ItemIdentifier)
	}
	return failed, nil
}
