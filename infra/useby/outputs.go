package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"

	"github.com/useby/useby/internal/aws/deployment/outputs"
)

// AddOutputs gives the stack the outputs that the useby command looks for, such as
// ApiUrl. Their names are fixed, so only one construct in a stack can call it.
func (u *Useby) AddOutputs() {
	output := func(id, description string, value *string) {
		awscdk.NewCfnOutput(awscdk.Stack_Of(u), &id, &awscdk.CfnOutputProps{Description: &description, Value: value})
	}
	output(outputs.APIURL, "Where tasks are registered", u.API.ApiEndpoint())
	output(outputs.LogBucket, "The bucket that holds outcomes and events", u.LogBucket.BucketName())
	output("EventBusName", "The bus that gets every event", u.Bus.EventBusName())
	output("SweeperRoleArn", "The role that calls agents", u.SweeperRole.RoleArn())
	output("AthenaWorkGroup", "The workgroup that holds the saved queries", u.workGroup)
	output("AthenaDatabase", "The database with the tables outcomes and events", u.database)
	output("DashboardUrl", "The dashboard, with every alarm", u.dashboardURL)
	output(outputs.FailedBatches, "For useby replay: the stream batches that failed", u.failedBatches.BucketName())
	output(outputs.FailedDeliveries, "For useby replay: the deliveries that failed", u.failedDeliveries.QueueUrl())
	output(outputs.Recorder, "For useby replay: the function that writes the log", u.functions[recorder].FunctionName())
	output(outputs.Notifier, "For useby replay: the function that sends events", u.functions[notifier].FunctionName())
	output(outputs.AlarmTopic, "The topic that gets every alarm, for a pager", u.AlarmTopic.TopicArn())
	if u.email != nil {
		output(outputs.EmailTopic, "For useby smoke: the topic that sends email", u.email.TopicArn())
		output(outputs.EmailAddress, "For useby smoke: the address that must be subscribed to it", &u.config.AWS.Email)
	}
}
