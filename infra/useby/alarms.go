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

// alarmSpec is one sign of trouble.
type alarmSpec struct {
	// name is also the heading of the alarm's entry in the runbook.
	name    string
	meaning string
	metric  awscloudwatch.IMetric
	// above is the most that the metric may be.
	above int64
	// heartbeat makes it the metric's absence, for five periods, that is the trouble.
	heartbeat bool
	// lasting says that the metric falls only when the trouble is over, so that this is
	// worth an email too. The others fall as soon as nothing more happens.
	lasting bool
}

func (u *Useby) alarmSpecs() []alarmSpec {
	own := u.own()
	streamLag := (5 * time.Minute).Milliseconds()
	return []alarmSpec{{
		name:      "stalled-sweeper",
		meaning:   "No scheduled sweep has succeeded for five minutes, so deadlines may pass unenforced.",
		metric:    own.metric(metrics.Sweeps, sum).With(&awscloudwatch.MetricOptions{Period: seconds(time.Minute)}),
		heartbeat: true,
		lasting:   true,
	}, {
		name:    "late-cancels",
		meaning: "Cancels are being sent more than a minute after their deadlines.",
		metric:  own.metric(metrics.CancelLag, "p99"),
		above:   time.Minute.Milliseconds(),
	}, {
		name:    "expiry-spike",
		meaning: "Ten or more tasks expired in five minutes, and they were over a quarter of those that closed. A cancel is final: pause the agent if in doubt.",
		metric: awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
			Label:      jsii.String("Percentage of closed tasks that expired"),
			Expression: jsii.String("IF(expired >= 10, 100 * expired / closed, 0)"),
			Period:     seconds(metricPeriod),
			UsingMetrics: &map[string]awscloudwatch.IMetric{
				"expired": own.metric(metrics.Expired, sum),
				"closed":  own.metric(metrics.Closed, sum),
			},
		}),
		above: 25,
	}, {
		name:    "lagging-recorder",
		meaning: "The log is more than five minutes behind the table's stream.",
		metric:  u.ofFunction(recorder).metric("IteratorAge", maximum),
		above:   streamLag,
	}, {
		name:    "lagging-notifier",
		meaning: "Events, escalations among them, are more than five minutes behind the table's stream.",
		metric:  u.ofFunction(notifier).metric("IteratorAge", maximum),
		above:   streamLag,
	}, {
		name:    "failed-batches",
		meaning: "A batch from the table's stream failed for six hours, and was set aside. Its events are missing until it is replayed.",
		metric:  countWrites(u.failedBatches, "all", nil),
	}, {
		name:    "unreadable-records",
		meaning: "A record on the table's stream could not be read, and was set aside. Its events are missing.",
		metric:  countWrites(u.LogBucket, "unreadable", jsii.String("unreadable/")),
	}, {
		name:    "failed-deliveries",
		meaning: "A webhook, Slack message or email could not be delivered, and waits to be replayed.",
		metric:  messagesIn(u.failedDeliveries),
		lasting: true,
	}, {
		name:    "failed-sweeps",
		meaning: "The sweeper failed five times on a message for a task. The scheduled sweep takes such a task over.",
		metric:  messagesIn(u.wakeUps.failed),
		lasting: true,
	}}
}

// addAlarms adds every alarm, and sends them to aws.email if there is one.
func (u *Useby) addAlarms() {
	scope := constructs.NewConstruct(u, jsii.String("Alarms"))
	for _, spec := range u.alarmSpecs() {
		props := &awscloudwatch.AlarmProps{
			AlarmName:          jsii.String(u.names.unique + "-" + spec.name),
			AlarmDescription:   jsii.String(spec.meaning + " What to do: " + runbook + "#" + spec.name),
			Metric:             spec.metric,
			Threshold:          jsii.Number(spec.above),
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
		if spec.lasting {
			alarm.AddOkAction(mail)
		}
	}
}
