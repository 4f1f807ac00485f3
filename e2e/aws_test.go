package e2e_test

import (
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/testkit/localaws"
	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// onAWS tells the scenarios all at once, on the rig with these faults.
func onAWS(t *testing.T, faults localaws.Faults, scenarios ...scenario) {
	aws := must(awsRuntime()).in(t)
	aws.SetFaults(faults)
	t.Cleanup(func() { aws.SetFaults(localaws.Faults{}) })
	tell(t, aws, scenarios)
}

func (s *scene) aws() *testbed.AWS { return s.runtime.(*testbed.AWS) }

func TestWithEveryMessageDropped(t *testing.T) {
	onAWS(t, localaws.Faults{DropMessages: true},
		scenario{"a silent task expires", silentTaskExpires},
		scenario{"a warning comes first", func(s *scene) {
			w := s.watch(script{}, registration{Policy: "warns"})
			w.expires(policy.TTL, w.event(api.EventEscalated).At.Add(3*time.Second))
		}},
		scenario{"a finished task is retired", func(s *scene) { s.watch(script{}, registration{}).finishes() }},
	)
}

func TestWithEveryMessageAndRecordDoubled(t *testing.T) {
	onAWS(t, localaws.Faults{DuplicateMessages: true, DuplicateRecords: true},
		scenario{"a silent task gets one cancel and one outcome", silentTaskExpires},
		scenario{"a refusing agent is asked three times", refuses(sampleagent.Refuse)},
	)
}

func TestTheAWSPath(t *testing.T) {
	onAWS(t, localaws.Faults{},
		scenario{"an undecodable record blocks no others, and is kept", undecodableRecord},
		scenario{"the scheduled sweep finishes a pause that stopped halfway", partialPause},
		scenario{"an open task that DynamoDB deletes is purged", func(s *scene) {
			w := s.watch(script{}, registration{})
			s.check(s.aws().Expire(s.Context(), w.first.ID))
			equal(s, "outcome", s.outcomeRow(w.first.ID, "").Outcome, api.OutcomePurged)
		}},
		scenario{"a task's messages do not multiply over many ticks", func(s *scene) {
			// This one is due within the sweep's look-ahead for all of those ticks.
			w := s.watch(script{}, registration{Policy: "slow"})
			w.event(api.EventStateChanged)
			s.watch(script{}, registration{TTL: ttl(6 * awsTick)}).closes(api.OutcomeExpired)
			equal(s, "messages, for its first look and its next", s.aws().Messages(w.first.ID), 2)
		}},
	)
}

// partialPause leaves the items of a pause of the first release whose later writes failed.
func partialPause(s *scene) {
	const name = "paused-partly"
	table := dynamodb.NewFromConfig(s.aws().AWS())
	key := func(id string) map[string]types.AttributeValue {
		return map[string]types.AttributeValue{deployment.AttrID: &types.AttributeValueMemberS{Value: id}}
	}
	turn, first := key("pause-turn-"+name), key("pause-0-"+name)
	turn["turn"], first["turn"] = &types.AttributeValueMemberN{Value: "1"}, &types.AttributeValueMemberN{Value: "1"}
	first["paused"] = &types.AttributeValueMemberBOOL{Value: true}
	first["pause"] = &types.AttributeValueMemberS{Value: `{"paused":true,"reason":"a typo","at":1767225600000}`}
	for _, item := range []map[string]types.AttributeValue{turn, first} {
		must(table.PutItem(s.Context(), &dynamodb.PutItemInput{TableName: &s.aws().Table, Item: item})).in(s)
	}

	s.await("the agent to be paused", func() bool {
		return slices.ContainsFunc(must(s.api().Agents(s.Context())).in(s), func(a api.Agent) bool {
			return a.Name == name && a.Paused && a.Reason == "a typo"
		})
	})
	var tasks []*watched
	for range 4 {
		tasks = append(tasks, s.watch(script{}, registration{Agent: name, TTL: ttl(time.Second)}))
	}
	for _, w := range tasks {
		w.event(api.EventCancelHeld)
		must(s.api().Release(s.Context(), w.first.ID, api.Why{})).in(s)
		w.neverCancelled()
	}
}

func undecodableRecord(s *scene) {
	_, err := dynamodb.NewFromConfig(s.aws().AWS()).PutItem(s.Context(), &dynamodb.PutItemInput{
		TableName: &s.aws().Table,
		Item: map[string]types.AttributeValue{
			deployment.AttrID:     &types.AttributeValueMemberS{Value: "aaaaaaaaaaaaaaaaaaaaaaaa"},
			deployment.AttrRecord: &types.AttributeValueMemberS{Value: `{"v": 1, "events": "cut sho`},
			deployment.AttrNews:   &types.AttributeValueMemberN{Value: "1"},
		},
	})
	s.check(err)
	s.watch(script{}, registration{TTL: ttl(time.Second)}).closes(api.OutcomeExpired)

	bucket := s3.NewFromConfig(s.aws().AWS(), func(o *s3.Options) { o.UsePathStyle = true })
	s.await("the record to be set aside", func() bool {
		kept := must(bucket.ListObjectsV2(s.Context(), &s3.ListObjectsV2Input{Bucket: &s.aws().Bucket, Prefix: new("unreadable/")})).in(s)
		return len(kept.Contents) > 0
	})
}
