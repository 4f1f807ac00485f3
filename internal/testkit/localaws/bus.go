package localaws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/useby/useby/internal/testkit/localaws/awscall"
	"github.com/useby/useby/internal/testkit/localaws/pattern"
	"github.com/useby/useby/internal/testkit/localaws/template"
)

func (d *deployer) createBus(ctx context.Context, id string) (attributes, error) {
	p, err := properties[struct{ Name string }](ctx, d, id)
	if err != nil {
		return nil, err
	}
	out, err := eventbridge.NewFromConfig(d.moto.Config()).CreateEventBus(ctx, &eventbridge.CreateEventBusInput{Name: &p.Name})
	if err != nil {
		return nil, err
	}
	return attributes{template.Ref: p.Name, "Name": p.Name, "Arn": *out.EventBusArn}, nil
}

// maxPatternLength is EventBridge's default quota, which moto does not enforce.
const maxPatternLength = 2048

// busRule is a rule that moto runs. The stack keeps a copy, to know which queue's reader to wake.
type busRule struct {
	bus, target, queue string
	pattern            pattern.Pattern
}

// rule emulates a schedule, or puts a rule with a pattern on its bus.
func (d *deployer) rule(ctx context.Context, id string, p ruleProperties) (trigger, error) {
	if p.EventPattern == nil {
		return d.schedule(ctx, id, p)
	}
	if len(p.Targets) != 1 || p.Targets[0].Arn != awscall.ARN("sqs", lastPart(p.Targets[0].Arn)) {
		return nil, errors.New("the local AWS emulation supports only rules with a pattern whose one target is a queue")
	}
	if len(p.EventPattern) > maxPatternLength {
		return nil, fmt.Errorf("its pattern has %d characters, and EventBridge allows %d", len(p.EventPattern), maxPatternLength)
	}
	target := p.Targets[0]
	parsed, err := pattern.Parse(string(p.EventPattern))
	if err != nil {
		return nil, err
	}
	client := eventbridge.NewFromConfig(d.moto.Config())
	if _, err := client.PutRule(ctx, &eventbridge.PutRuleInput{Name: &id, EventBusName: &p.EventBusName, EventPattern: new(string(p.EventPattern))}); err != nil {
		return nil, err
	}
	d.traffic.rules.Store(id, busRule{bus: p.EventBusName, target: target.ID, queue: lastPart(target.Arn), pattern: parsed})
	_, err = client.PutTargets(ctx, &eventbridge.PutTargetsInput{Rule: &id, EventBusName: &p.EventBusName, Targets: []types.Target{
		{Id: &target.ID, Arn: &target.Arn, SqsParameters: target.SqsParameters},
	}})
	return func(context.Context) {}, err
}

// deleteOldRules deletes the rules that an earlier template had and this one does not.
func (d *deployer) deleteOldRules(ctx context.Context) error {
	client := eventbridge.NewFromConfig(d.moto.Config())
	for key, value := range d.traffic.rules.Range {
		id, rule := key.(string), value.(busRule)
		if _, kept := d.Resources[id]; kept {
			continue
		}
		_, err := client.RemoveTargets(ctx, &eventbridge.RemoveTargetsInput{Rule: &id, EventBusName: &rule.bus, Ids: []string{rule.target}})
		if err == nil {
			_, err = client.DeleteRule(ctx, &eventbridge.DeleteRuleInput{Name: &id, EventBusName: &rule.bus})
		}
		if err != nil {
			return fmt.Errorf("deleting %s: %w", id, err)
		}
		d.traffic.rules.Delete(id)
	}
	return nil
}

// afterPutEvents wakes the readers of the queues that moto has just put events in.
func (p *proxy) afterPutEvents(body []byte) {
	var call struct {
		Entries []struct{ Source, DetailType, Detail string }
	}
	if json.Unmarshal(body, &call) != nil {
		return // moto has rejected it too.
	}
	for _, e := range call.Entries {
		event := fmt.Appendf(nil, `{"source": %q, "detail-type": %q, "detail": %s}`, e.Source, e.DetailType, e.Detail)
		for _, value := range p.traffic.rules.Range {
			if rule := value.(busRule); rule.pattern.Match(event) {
				p.traffic.wakeAfter(rule.queue, 0)
			}
		}
	}
}
