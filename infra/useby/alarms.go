package useby

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/core/metrics"
)

const runbook = "https://" + module + "/blob/main/docs/runbook.md"

// alarmSpec defines one CloudWatch alarm.
type alarmSpec struct {
	// name is also the heading of the alarm's entry in the runbook.
	name        string
	description string
	metric      awscloudwatch.IMetric
	// threshold is the highest value that does not trigger the alarm.
	threshold int64
	// heartbeat triggers the alarm when the metric is zero or missing for five periods.
	heartbeat bool
	// notifyOnOK also sends an email when the alarm clears. Set it only if the metric
	// falls when the problem is fixed. The other metrics fall as soon as nothing new
	// happens.
	notifyOnOK bool
}

func (u *Useby) alarmSpecs() []alarmSpec {
	custom := u.usebyMetrics()
	streamLag := (5 * time.Minute).Milliseconds()
	return []alarmSpec{{
		name:        "stalled-sweeper",
		description: "No scheduled sweep has succeeded for five minutes, so deadlines may pass unenforced.",
		metric:      custom.metric(metrics.Sweeps, sum).With(&awscloudwatch.MetricOptions{Period: seconds(time.Minute)}),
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
		name:        "failed-batches",
		description: "A batch from the table's stream failed for six hours, and was set aside. Its events are missing until it is replayed.",
		metric:      countWrites(u.failedBatches, "all", nil),
	}, {
		name:        "unreadable-records",
		description: "A record on the table's stream could not be read, and was set aside. Its events are missing.",
		metric:      countWrites(u.LogBucket, "unreadable", jsii.String("unreadable/")),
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
	}}
}

// addAlarms adds every alarm, and sends them to aws.email if there is one.
func (u *Useby) addAlarms() {
	scope := constructs.NewConstruct(u, jsii.String("Alarms"))
	for _, spec := range u.alarmSpecs() {
		props := &awscloudwatch.AlarmProps{
			AlarmName:          jsii.String(u.names.unique + "-" + spec.name),
			AlarmDescription:   jsii.String(spec.description + " What to do: " + runbook + "#" + spec.name),
			Metric:             spec.metric,
			Threshold:          jsii.Number(spec.threshold),
			ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_THRESHOLD,
			EvaluationPeriods:  jsii.Number(1),
			TreatMissingData:   awscloudwatch.TreatMissingData_NOT_BREACHING,
		}
		if spec.heartbeat {
			props.ComparisonOperator = awscloudwatch.ComparisonOperator_LESS_THAN_OR_EQUAL_TO_THRESHOLD
			props.EvaluationPeriods = jsii.Number(5)
			props.TreatMissingData = awscloudwatch.TreatMissingData_BREACHING
		}
		alarm := awscloudwatch.NewAlarm(scope, &spec.name, props)
		u.Alarms = append(u.Alarms, alarm)
		if u.email == nil {
			continue
		}
		mail := awscloudwatchactions.NewSnsAction(u.email)
		alarm.AddAlarmAction(mail)
		if spec.notifyOnOK {
			alarm.AddOkAction(mail)
		}
	}
}
