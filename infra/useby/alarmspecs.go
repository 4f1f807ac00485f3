package useby

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/core/compact"
	"github.com/useby/useby/internal/core/metrics"
)

// alarmSpecs lists the alarms. CloudWatch bills for each metric that an alarm reads.
func (u *Useby) alarmSpecs() []alarmSpec {
	custom := u.usebyMetrics()
	streamLag := (5 * time.Minute).Milliseconds()
	return []alarmSpec{{
		name:        "stalled-sweeper",
		description: "No scheduled sweep has succeeded for five minutes, so deadlines may pass unenforced.",
		metric:      every(time.Minute, custom.metric(metrics.Sweeps, sum)),
		periods:     5,
		heartbeat:   true,
		notifyOnOK:  true,
	}, {
		name:        "late-cancels",
		description: "Cancels are being sent more than a minute after their deadlines.",
		metric:      custom.metric(metrics.CancelLag, "p99"),
		threshold:   time.Minute.Milliseconds(),
	}, {
		name:        "expiry-spike",
		description: "Ten or more tasks expired in five minutes, and they were over a quarter of those that closed. A cancel is final: pause the agent if in doubt.",
		metric: awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
			Label:      jsii.String("Percentage of closed tasks that expired"),
			Expression: jsii.String("IF(expired >= 10, 100 * expired / closed, 0)"),
			Period:     seconds(metricPeriod),
			UsingMetrics: &map[string]awscloudwatch.IMetric{
				"expired": custom.metric(metrics.Expired, sum),
				"closed":  custom.metric(metrics.Closed, sum),
			},
		}),
		threshold: 25,
	}, {
		name:        "lagging-recorder",
		description: "The log is more than five minutes behind the table's stream.",
		metric:      u.functionMetrics(recorder).metric("IteratorAge", maximum),
		threshold:   streamLag,
	}, {
		name:        "lagging-notifier",
		description: "Events, escalations among them, are more than five minutes behind the table's stream.",
		metric:      u.functionMetrics(notifier).metric("IteratorAge", maximum),
		threshold:   streamLag,
	}, {
		name:        "stopped-recorder",
		description: "The recorder has read nothing from the table's stream for ten minutes. The stream keeps a record for only a day.",
		metric:      u.streamBatches(recorder),
		periods:     10,
		heartbeat:   true,
		notifyOnOK:  true,
	}, {
		name:        "stopped-notifier",
		description: "The notifier has read nothing from the table's stream for ten minutes, so nobody hears of escalations.",
		metric:      u.streamBatches(notifier),
		periods:     10,
		heartbeat:   true,
		notifyOnOK:  true,
	}, {
		name:        "failed-batches",
		description: "A batch from the table's stream failed for six hours, and was set aside. Its events are missing until it is replayed.",
		metric:      countWrites(u.failedBatches, "all", nil),
	}, {
		name:        "unreadable-records",
		description: "A record on the table's stream could not be read, and was set aside. Its events are missing.",
		metric:      countWrites(u.LogBucket, "unreadable", jsii.String("unreadable/")),
	}, {
		name:        "failing-deliveries",
		description: "A webhook, Slack message or email has been failing for minutes, so nobody may hear of escalations.",
		metric:      custom.metric(metrics.FailingDeliveries, sum),
	}, {
		name:        "failed-deliveries",
		description: "A webhook, Slack message or email could not be delivered, and waits to be replayed.",
		metric:      messagesIn(u.failedDeliveries),
		notifyOnOK:  true,
	}, {
		name:        "failed-sweeps",
		description: "The sweeper failed five times on a message for a task. The scheduled sweep takes such a task over.",
		metric:      messagesIn(u.wakeups.failed),
		notifyOnOK:  true,
	}, {
		name:        "failing-api",
		description: "Over 1% of the API's requests in five minutes got a 5xx, so tasks may not be registered or renewed.",
		metric:      u.apiErrorRate(),
		threshold:   1,
		// A dead API that gets few requests must not seem to recover between them.
		keepState:  true,
		notifyOnOK: true,
	}, {
		name:        "wakeup-backlog",
		description: "Over 100 wake-ups have been waiting for the sweeper for five minutes, so looks and cancels are late.",
		metric:      total("Wake-ups waiting", time.Minute, messagesIn(u.wakeups.deadlines), messagesIn(u.wakeups.looks)),
		threshold:   100,
		periods:     5,
		notifyOnOK:  true,
	}, {
		name:        "throttled-functions",
		description: "Lambda throttled useby's functions in three of the last five minutes.",
		metric:      orZero(total("Throttles", time.Minute, u.functionSeries("Throttles", sum, u.functionNames()...)...)),
		periods:     5,
		breaches:    3,
	}, {
		name:        "throttled-table",
		description: "DynamoDB throttled the table or its index in three of the last five minutes.",
		metric:      orZero(total("Throttles", time.Minute, u.tableThrottles()...)),
		periods:     5,
		breaches:    3,
	}, {
		name:        "dropped-batches",
		description: "A failed batch from the table's stream could not be set aside, so useby replay does not have its events.",
		metric:      u.droppedBatches(),
	}, {
		name:        "dropped-deliveries",
		description: "EventBridge could put an event neither in its destination's queue nor in the dead-letter queue.",
		metric:      u.droppedDeliveries(),
	}, {
		name:        "failing-compactor",
		description: "Three of the compactor's last four runs failed. No row is lost, but small files pile up and queries get slower.",
		metric:      every(compact.Interval, u.functionMetrics(compactor).metric("Errors", sum)),
		periods:     4,
		breaches:    3,
		notifyOnOK:  true,
	}}
}
