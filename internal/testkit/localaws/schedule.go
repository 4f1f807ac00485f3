package localaws

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/useby/useby/internal/testkit/localaws/lambda"
	"github.com/useby/useby/internal/testkit/localaws/moto"
)

// ruleProperties is an AWS::Events::Rule.
type ruleProperties struct {
	ScheduleExpression string
	EventBusName       string
	EventPattern       json.RawMessage
	Targets            []struct {
		ID, Arn       string
		SqsParameters *types.SqsParameters
	}
}

// schedule emulates a rule that invokes a function at a rate. It fires at once, and as on AWS
// an invocation does not wait for the previous one.
func (d *deployer) schedule(_ context.Context, id string, p ruleProperties) (trigger, error) {
	var minutes time.Duration
	_, err := fmt.Sscanf(strings.TrimSuffix(p.ScheduleExpression, ")"), "rate(%d minute", &minutes)
	if err != nil || len(p.Targets) != 1 {
		return nil, fmt.Errorf("the local AWS emulation supports only rules with a rate in minutes and one target, not %+v", p)
	}
	f, err := d.function(p.Targets[0].Arn)
	if err != nil {
		return nil, err
	}
	rule := d.resources[id]["Arn"]
	d.mu.Lock()
	defer d.mu.Unlock()
	d.scheduled[rule] = f
	return func(ctx context.Context) {
		ticks := time.Tick(cmp.Or(d.options.Tick, minutes*time.Minute))
		for {
			d.background.Go(func() {
				if err := tick(d.ctx, f.Function, rule); err != nil {
					d.logError(d.ctx, "a scheduled invocation", err)
				}
			})
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
		}
	}, nil
}

// Tick fires every schedule now, and waits for its function.
func (s *Stack) Tick(ctx context.Context) (err error) {
	s.mu.Lock()
	scheduled := maps.Clone(s.scheduled)
	s.mu.Unlock()
	for rule, f := range scheduled {
		err = errors.Join(err, tick(ctx, f.Function, rule))
	}
	return err
}

func tick(ctx context.Context, f *lambda.Function, rule string) error {
	_, err := lambda.InvokeWithRetries[json.RawMessage](ctx, f, events.EventBridgeEvent{
		Version:    "0",
		ID:         rand.Text(),
		DetailType: "Scheduled Event",
		Source:     "aws.events",
		AccountID:  moto.Account,
		Time:       time.Now().UTC().Truncate(time.Second),
		Region:     moto.Region,
		Resources:  []string{rule},
		Detail:     json.RawMessage("{}"),
	})
	return err
}
