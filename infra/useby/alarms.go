package useby

import (
	"cmp"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatchactions"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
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
	// periods is how many of the metric's periods are read, by default one. breaches is how
	// many of them trigger the alarm, by default all.
	periods, breaches int
	// heartbeat triggers the alarm when the metric is zero or missing.
	heartbeat bool
	// keepState leaves the alarm as it is while the metric is missing.
	keepState bool
	// notifyOnOK also sends a message when the alarm clears. Set it only if the metric
	// falls when the problem is fixed. The other metrics fall as soon as nothing new
	// happens.
	notifyOnOK bool
}

// addAlarms adds every alarm, and their topic. They also publish to the topic of aws.email,
// because subscribing that address to theirs would need another confirmation.
func (u *Useby) addAlarms() {
	u.AlarmTopic = u.addTopic("AlarmTopic")
	topics := []awssns.Topic{u.AlarmTopic}
	if u.email != nil {
		topics = append(topics, u.email)
	}
	scope := constructs.NewConstruct(u, jsii.String("Alarms"))
	for _, spec := range u.alarmSpecs() {
		alarm := u.addAlarm(scope, spec)
		u.Alarms = append(u.Alarms, alarm)
		for _, topic := range topics {
			publish := awscloudwatchactions.NewSnsAction(topic)
			alarm.AddAlarmAction(publish)
			if spec.notifyOnOK {
				alarm.AddOkAction(publish)
			}
		}
	}
}

func (u *Useby) addAlarm(scope constructs.Construct, spec alarmSpec) awscloudwatch.Alarm {
	props := &awscloudwatch.AlarmProps{
		AlarmName:          jsii.String(u.names.unique + "-" + spec.name),
		AlarmDescription:   jsii.String(spec.description + " What to do: " + runbook + "#" + spec.name),
		Metric:             spec.metric,
		Threshold:          jsii.Number(spec.threshold),
		ComparisonOperator: awscloudwatch.ComparisonOperator_GREATER_THAN_THRESHOLD,
		EvaluationPeriods:  jsii.Number(cmp.Or(spec.periods, 1)),
		TreatMissingData:   awscloudwatch.TreatMissingData_NOT_BREACHING,
	}
	if spec.breaches > 0 {
		props.DatapointsToAlarm = jsii.Number(spec.breaches)
	}
	switch {
	case spec.heartbeat:
		props.ComparisonOperator = awscloudwatch.ComparisonOperator_LESS_THAN_OR_EQUAL_TO_THRESHOLD
		props.TreatMissingData = awscloudwatch.TreatMissingData_BREACHING
	case spec.keepState:
		props.TreatMissingData = awscloudwatch.TreatMissingData_IGNORE
	}
	return awscloudwatch.NewAlarm(scope, &spec.name, props)
}
