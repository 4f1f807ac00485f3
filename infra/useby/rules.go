package useby

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsevents"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/sqsdelivery"
	"github.com/useby/useby/internal/core/notify"
)

// maxPatternLength is EventBridge's default quota, in characters.
const maxPatternLength = 2048

// addRules adds the rules that put a destination's events in its queue. There is one, unless
// its agents do not fit in a pattern.
//
// Agents are divided by a hash of their names, so a deploy moves an agent only to a rule that it
// creates or from one that it deletes. The new rule comes first, and CloudFormation deletes
// last. So an event may match twice during a deploy, and is missed only while EventBridge has
// not yet applied a new rule.
func (u *Useby) addRules(scope constructs.Construct, d notify.Destination, queue, failed awssqs.Queue) {
	// add adds the rule for the agents whose hashes end in number, in the bits below bit.
	var add func(d notify.Destination, number, bit uint64) awsevents.CfnRule
	add = func(d notify.Destination, number, bit uint64) awsevents.CfnRule {
		// EventBridge does not retry an event that was denied, so the queues' policies must
		// exist before the rule.
		before := []constructs.IDependable{queue, failed}
		for ; patternLength(d) > maxPatternLength; bit <<= 1 {
			moved := d
			moved.Agents, d.Agents = withHashBit(d.Agents, bit, true), withHashBit(d.Agents, bit, false)
			if len(d.Agents) == 0 {
				// An empty list would match every agent.
				d = moved
			} else if len(moved.Agents) > 0 {
				before = append(before, add(moved, number|bit, bit<<1))
			}
		}
		rule := awsevents.NewCfnRule(scope, new(ruleID(number)), &awsevents.CfnRuleProps{
			EventBusName: u.Bus.EventBusName(),
			EventPattern: patternFor(d),
			Targets: []*awsevents.CfnRule_TargetProperty{{
				Id:               jsii.String("Queue"),
				Arn:              queue.QueueArn(),
				SqsParameters:    &awsevents.CfnRule_SqsParametersProperty{MessageGroupId: jsii.String(sqsdelivery.GroupPath)},
				DeadLetterConfig: &awsevents.CfnRule_DeadLetterConfigProperty{Arn: failed.QueueArn()},
			}},
		})
		rule.Node().AddDependency(before...)
		return rule
	}
	add(d, 0, 1)
}

// ruleID gives a destination's first rule the id that deployed stacks have.
func ruleID(number uint64) string {
	if number == 0 {
		return "Rule"
	}
	return fmt.Sprint("Rule", number)
}

// withHashBit returns the agents whose hash has this bit set, or those whose hash does not.
func withHashBit(agents []string, bit uint64, set bool) []string {
	return slices.DeleteFunc(slices.Clone(agents), func(agent string) bool {
		hash := sha256.Sum256([]byte(agent))
		return (binary.BigEndian.Uint64(hash[:])&bit != 0) != set
	})
}

// patternFor is Destination.Wants as an EventBridge pattern. CDK takes it as plain JSON
// values.
func patternFor(d notify.Destination) map[string]any {
	var types []string
	for _, t := range d.Events {
		types = append(types, string(t))
	}
	pattern := map[string]any{"source": []string{deployment.EventSource}, "detail-type": types}
	if len(d.Agents) > 0 {
		pattern["detail"] = map[string]any{"task": map[string]any{"agent": d.Agents}}
	}
	return pattern
}

// patternLength allows for a space after each comma and colon, because CloudFormation writes
// the pattern's text itself.
func patternLength(d notify.Destination) int {
	text, _ := json.Marshal(patternFor(d)) // Strings always encode.
	return len(text) + bytes.Count(text, []byte(",")) + bytes.Count(text, []byte(":"))
}
