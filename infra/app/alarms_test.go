package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/useby/useby/internal/testkit/localaws/pattern"
)

type metric struct {
	Namespace, MetricName string
	Dimensions            []struct{ Name, Value string }
}

type alarm struct {
	metric
	AlarmName, AlarmDescription          string
	Statistic, ExtendedStatistic         string
	ComparisonOperator, TreatMissingData string
	Period, EvaluationPeriods, Threshold int
	DatapointsToAlarm                    int
	AlarmActions, OKActions              []string
	Metrics                              []struct {
		ID, Expression string
		Period         int
		MetricStat     struct {
			Metric metric
			Stat   string
			Period int
		}
	}
}

func alarmsOf(t *testing.T, s *stack) map[string]alarm {
	all := map[string]alarm{}
	for _, a := range propertiesByID[alarm](t, s, "AWS::CloudWatch::Alarm") {
		all[strings.TrimPrefix(a.AlarmName, unique+"-")] = a
	}
	return all
}

// rule describes the condition that triggers the alarm.
func (a alarm) rule() string {
	watched := fmt.Sprintf("%v %s%s/%d", a.metric, a.Statistic, a.ExtendedStatistic, a.Period)
	for _, m := range a.Metrics {
		if m.Expression != "" {
			if watched = m.Expression; m.Period > 0 {
				watched += fmt.Sprint("/", m.Period)
			}
		} else {
			watched += fmt.Sprintf(", %s=%v %s/%d", m.ID, m.MetricStat.Metric, m.MetricStat.Stat, m.MetricStat.Period)
		}
	}
	periods := fmt.Sprint("x", a.EvaluationPeriods)
	if a.DatapointsToAlarm > 0 {
		periods = fmt.Sprint(a.DatapointsToAlarm, " of ", a.EvaluationPeriods)
	}
	return fmt.Sprintf("%s %s %d %s %s", watched, strings.TrimSuffix(a.ComparisonOperator, "Threshold"), a.Threshold, periods, a.TreatMissingData)
}

func TestWhatEachAlarmWatches(t *testing.T) {
	var got []string
	for name, a := range alarmsOf(t, plain) {
		got = append(got, name+": "+a.rule())
	}
	// Every function is watched for throttles, whichever the stack has.
	var terms, throttles []string
	for i, id := range slices.Sorted(maps.Keys(propertiesByID[struct{}](t, plain, "AWS::Lambda::Function"))) {
		terms = append(terms, fmt.Sprint("m", i))
		throttles = append(throttles, fmt.Sprintf("m%d={AWS/Lambda Throttles [{FunctionName %s}]} Sum/60", i, id))
	}
	const table, index = "[{TableName Table}]} Sum/60", "[{GlobalSecondaryIndexName due} {TableName Table}]} Sum/60"
	const children = "[{GlobalSecondaryIndexName children} {TableName Table}]} Sum/60"
	equal(t, "alarms", got, []string{
		// A sweeper that does not run reports nothing.
		"stalled-sweeper: {useby Sweeps [{Stack useby}]} Sum/60 LessThanOrEqualTo 0 x5 breaching",
		"late-cancels: {useby CancelLag [{Stack useby}]} p99/300 GreaterThan 60000 x1 notBreaching",
		"expiry-spike: IF(expired >= 10, 100 * expired / closed, 0), closed={useby Closed [{Stack useby}]} Sum/300, " +
			"expired={useby Expired [{Stack useby}]} Sum/300 GreaterThan 25 x1 notBreaching",
		"lagging-recorder: {AWS/Lambda IteratorAge [{FunctionName RecorderFunction}]} Maximum/300 GreaterThan 300000 x1 notBreaching",
		"lagging-notifier: {AWS/Lambda IteratorAge [{FunctionName NotifierFunction}]} Maximum/300 GreaterThan 300000 x1 notBreaching",
		"failed-batches: {AWS/S3 PutRequests [{BucketName FailedBatches} {FilterId all}]} Sum/3600 GreaterThan 0 x1 notBreaching",
		"unreadable-records: {AWS/S3 PutRequests [{BucketName LogBucket} {FilterId unreadable}]} Sum/3600 GreaterThan 0 x1 notBreaching",
		"failed-deliveries: {AWS/SQS ApproximateNumberOfMessagesVisible [{QueueName FailedDeliveries.QueueName}]} Maximum/300 GreaterThan 0 x1 notBreaching",
		"failing-deliveries: {useby FailingDeliveries [{Stack useby}]} Sum/300 GreaterThan 0 x1 notBreaching",
		"failed-sweeps: {AWS/SQS ApproximateNumberOfMessagesVisible [{QueueName FailedSweeps.QueueName}]} Maximum/300 GreaterThan 0 x1 notBreaching",
		// Nor does a mapping that has stopped.
		"stopped-recorder: {AWS/Lambda IteratorAge [{FunctionName RecorderFunction}]} SampleCount/60 LessThanOrEqualTo 0 x10 breaching",
		"stopped-notifier: {AWS/Lambda IteratorAge [{FunctionName NotifierFunction}]} SampleCount/60 LessThanOrEqualTo 0 x10 breaching",
		"failing-api: 100 * failed / requests, failed={AWS/ApiGateway 5xx [{ApiId Api}]} Sum/300, " +
			"requests={AWS/ApiGateway Count [{ApiId Api}]} Sum/300 GreaterThan 1 x1 ignore",
		"wakeup-backlog: m0 + m1, m0={AWS/SQS ApproximateNumberOfMessagesVisible [{QueueName Deadlines.QueueName}]} Maximum/60, " +
			"m1={AWS/SQS ApproximateNumberOfMessagesVisible [{QueueName Looks.QueueName}]} Maximum/60 GreaterThan 100 x5 notBreaching",
		"throttled-functions: FILL(" + strings.Join(terms, " + ") + ", 0), " + strings.Join(throttles, ", ") + " GreaterThan 0 3 of 5 notBreaching",
		"throttled-table: FILL(m0 + m1 + m2 + m3 + m4 + m5, 0), m0={AWS/DynamoDB ReadThrottleEvents " + table + ", m1={AWS/DynamoDB WriteThrottleEvents " + table +
			", m2={AWS/DynamoDB ReadThrottleEvents " + index + ", m3={AWS/DynamoDB WriteThrottleEvents " + index +
			", m4={AWS/DynamoDB ReadThrottleEvents " + children + ", m5={AWS/DynamoDB WriteThrottleEvents " + children + " GreaterThan 0 3 of 5 notBreaching",
		"failing-compactor: {AWS/Lambda Errors [{FunctionName CompactorFunction}]} Sum/900 GreaterThan 0 3 of 4 notBreaching",
		"dropped-batches: m0 + m1, m0={AWS/Lambda DestinationDeliveryFailures [{FunctionName RecorderFunction}]} Sum/300, " +
			"m1={AWS/Lambda DestinationDeliveryFailures [{FunctionName NotifierFunction}]} Sum/300 GreaterThan 0 x1 notBreaching",
		`dropped-deliveries: SELECT SUM(InvocationsFailedToBeSentToDlq) FROM SCHEMA("AWS/Events", EventBusName, RuleName) ` +
			"WHERE EventBusName = '" + decode[struct{ Name string }](t, resource(t, "Bus").Properties).Name + "'/300 GreaterThan 0 x1 notBreaching",
	})
	// S3 counts requests only where it is asked to.
	for bucket, want := range map[string]string{"FailedBatches": `[{"Id":"all"}]`, "LogBucket": `[{"Id":"unreadable","Prefix":"unreadable/"}]`} {
		if got := decode[map[string]json.RawMessage](t, resource(t, bucket).Properties)["MetricsConfigurations"]; string(got) != want {
			t.Errorf("%s counts %s, want %s", bucket, got, want)
		}
	}
}

func TestAlarmsReachTheirTopicAndTheEmailAddress(t *testing.T) {
	for s, topics := range map[*stack][]string{plain: {"AlarmTopic"}, full: {"AlarmTopic", "Email"}} {
		var notifyOnOK []string
		for name, a := range alarmsOf(t, s) {
			equal(t, name, a.AlarmActions, topics)
			if len(a.OKActions) > 0 {
				equal(t, name+", when it clears", a.OKActions, topics)
				notifyOnOK = append(notifyOnOK, name)
			}
		}
		equal(t, "alarms that notify when they clear", notifyOnOK, []string{
			"stalled-sweeper", "stopped-recorder", "stopped-notifier", "failing-api", "wakeup-backlog", "failed-deliveries", "failed-sweeps", "failing-compactor",
		})
	}

	// A topic's own policy must allow CloudWatch, which cannot use the AWS-managed key for
	// SNS.
	for _, topic := range []string{"AlarmTopic", "Email"} {
		equal(t, "the policy of "+topic, grants(t, topic+"Policy"), []string{
			`Deny ` + topic + ` sns:Publish {"Bool":{"aws:SecureTransport":"false"}}`,
			topic + ` sns:Publish {"ArnLike":{"aws:SourceArn":"arn:AWS::Partition:cloudwatch:AWS::Region:AWS::AccountId:alarm:` + unique + `-*"}}`,
		})
		if key := decode[struct{ KmsMasterKeyID string }](t, resource(t, topic).Properties).KmsMasterKeyID; key != "" {
			t.Errorf("%s has the key %s", topic, key)
		}
	}
}

func TestOnlyTheHeartbeatNotePassesTheStreamFilters(t *testing.T) {
	for _, id := range []string{"RecorderStream", "NotifierStream"} {
		filters := decode[struct {
			FilterCriteria struct{ Filters []struct{ Pattern string } }
		}](t, resource(t, id).Properties).FilterCriteria.Filters
		for item, want := range map[string]bool{"note-index-closed": true, "note-notify-" + emailID: false} {
			record := fmt.Appendf(nil, `{"eventName": "MODIFY", "dynamodb": {"Keys": {"id": {"S": %[1]q}}, "NewImage": {"id": {"S": %[1]q}}}}`, item)
			got := false
			for _, filter := range filters {
				p, err := pattern.Parse(filter.Pattern)
				if err != nil {
					t.Fatal(err)
				}
				got = got || p.Match(record)
			}
			if got != want {
				t.Errorf("%s passes %s: %t, want %t", id, item, got, want)
			}
		}
	}
}

func TestTheRunbookHasAnEntryForEachAlarm(t *testing.T) {
	runbook, err := os.ReadFile("../../docs/runbook.md")
	if err != nil {
		t.Fatal(err)
	}
	var entries, linked []string
	for _, heading := range regexp.MustCompile(`(?m)^## ([a-z-]+)$`).FindAllSubmatch(runbook, -1) {
		entries = append(entries, string(heading[1]))
	}
	for _, a := range alarmsOf(t, plain) {
		_, anchor, _ := strings.Cut(a.AlarmDescription, "/docs/runbook.md#")
		linked = append(linked, anchor)
	}
	equal(t, "entries", entries, linked)
}

func TestTheDashboardShowsEveryAlarmAndMetric(t *testing.T) {
	body := decode[struct{ DashboardBody string }](t, resource(t, "Dashboard").Properties).DashboardBody
	if !json.Valid([]byte(body)) {
		t.Fatalf("the dashboard is not JSON: %s", body)
	}
	var want []string
	for id := range propertiesByID[alarm](t, full, "AWS::CloudWatch::Alarm") {
		want = append(want, `"`+id+`.Arn"`)
	}
	for _, name := range []string{"Sweeps", "CancelLag", "Closed", "Expired", "FailedLooks", "FailingDeliveries"} {
		want = append(want, `["useby","`+name+`","Stack","useby"`)
	}
	want = append(want, `"label":"`+slackID+`"`, "ApproximateNumberOfMessagesNotVisible", "ApproximateNumberOfMessagesDelayed")
	for _, a := range alarmsOf(t, full) {
		for _, m := range a.Metrics {
			want = append(want, m.MetricStat.Metric.MetricName)
		}
	}
	want = append(want, "InvocationsFailedToBeSentToDlq", `"stat":"SampleCount"`)
	for _, part := range want {
		if !strings.Contains(body, part) {
			t.Errorf("the dashboard lacks %s", part)
		}
	}
}
