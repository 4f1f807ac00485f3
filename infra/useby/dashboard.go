package useby

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/core/metrics"
)

// dashboardWidth is the width of CloudWatch's grid, which holds three graphs.
const dashboardWidth = 24

// addDashboard adds a dashboard: alarms and tasks first, and then the AWS resources.
func (u *Useby) addDashboard() {
	region := *awscdk.Stack_Of(u).Region()
	// Dashboard names are global in an account, so the name includes the region.
	dashboard := awscloudwatch.NewDashboard(u, jsii.String("Dashboard"), &awscloudwatch.DashboardProps{
		DashboardName: jsii.String(u.names.unique + "-" + region),
	})
	u.dashboardURL = jsii.String(fmt.Sprintf("https://%[1]s.console.aws.amazon.com/cloudwatch/home?region=%[1]s#dashboards:name=%[2]s",
		region, *dashboard.DashboardName()))

	var alarms []interfacesawscloudwatch.IAlarmRef
	for _, alarm := range u.Alarms {
		alarms = append(alarms, alarm)
	}
	dashboard.AddWidgets(awscloudwatch.NewAlarmStatusWidget(&awscloudwatch.AlarmStatusWidgetProps{
		Title: jsii.String("Alarms"), Alarms: &alarms, Width: jsii.Number(dashboardWidth), Height: jsii.Number(5),
	}))

	custom := u.usebyMetrics()
	api := u.apiMetrics()
	const oldest = "ApproximateAgeOfOldestMessage"
	dashboard.AddWidgets(
		graph("Tasks closed",
			series("closed", custom.metric(metrics.Closed, sum)),
			series("expired", custom.metric(metrics.Expired, sum))),
		graph("From deadline to cancel, in ms",
			series("median", custom.metric(metrics.CancelLag, "p50")),
			series("p99", custom.metric(metrics.CancelLag, "p99")),
			series("worst", custom.metric(metrics.CancelLag, maximum))),
		graph("Sweeps and failed looks",
			series("scheduled sweeps", custom.metric(metrics.Sweeps, sum)),
			series("failed looks", custom.metric(metrics.FailedLooks, sum))),
	)
	dashboard.AddWidgets(
		graph("API requests",
			series("all", api.metric("Count", sum)), series("4xx", api.metric("4xx", sum)), series("5xx", api.metric("5xx", sum))),
		graph("Oldest message for the sweeper, in s",
			series("deadlines", queueMetrics(u.wakeups.deadlines).metric(metrics.Name(oldest), maximum)),
			series("looks", queueMetrics(u.wakeups.looks).metric(metrics.Name(oldest), maximum))),
		graph("Stream lag, in ms", u.functionSeries("IteratorAge", maximum, recorder, notifier)...),
	)
	all := u.functionNames()
	dashboard.AddWidgets(
		graph("Function errors", u.functionSeries("Errors", sum, all...)...),
		graph("Function throttles", u.functionSeries("Throttles", sum, all...)...),
		graph("Table throttles", u.tableThrottles()...),
	)
	dashboard.AddWidgets(
		graph("Wake-ups waiting", series("deadlines", messagesIn(u.wakeups.deadlines)), series("looks", messagesIn(u.wakeups.looks))),
		graph("Stream batches read", series(recorder, u.streamBatches(recorder)), series(notifier, u.streamBatches(notifier))),
		graph("Messages set aside", series("deliveries", messagesIn(u.failedDeliveries)), series("sweeps", messagesIn(u.wakeups.failed))),
	)
	last := []awscloudwatch.IWidget{graph("Dropped, and not set aside", u.droppedBatches(), u.droppedDeliveries())}
	if len(u.deliveries) > 0 {
		last = append(last, graph("Notifications waiting", u.waitingSeries()...),
			graph("Notifications failing", series("failed attempts", custom.metric(metrics.FailingDeliveries, sum))))
	}
	dashboard.AddWidgets(last...)

	var logs []*string
	for _, name := range all {
		logs = append(logs, u.functions[name].LogGroup().LogGroupName())
	}
	dashboard.AddWidgets(awscloudwatch.NewLogQueryWidget(&awscloudwatch.LogQueryWidgetProps{
		Title: jsii.String("Latest warnings and errors"), LogGroupNames: &logs, Width: jsii.Number(dashboardWidth),
		QueryLines: jsii.Strings("fields @timestamp, level, msg, id, agent, error", `filter level in ["WARN", "ERROR"]`, "sort @timestamp desc", "limit 50"),
	}))
}

// waitingSeries counts each destination's messages. One that waits for a retry is not visible,
// and one that is on hold is delayed, so the visible ones alone would hide a backlog.
func (u *Useby) waitingSeries() (all []awscloudwatch.IMetric) {
	for i, id := range slices.Sorted(maps.Keys(u.deliveries)) {
		parts := map[string]awscloudwatch.IMetric{}
		for _, kind := range []string{"Visible", "NotVisible", "Delayed"} {
			parts[fmt.Sprint("q", i, kind)] = queueMetrics(u.deliveries[id]).metric(metrics.Name("ApproximateNumberOfMessages"+kind), maximum)
		}
		all = append(all, awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
			Label: &id, Period: seconds(metricPeriod), UsingMetrics: &parts,
			Expression: jsii.String(strings.Join(slices.Sorted(maps.Keys(parts)), " + ")),
		}))
	}
	return all
}

func series(label string, metric awscloudwatch.Metric) awscloudwatch.IMetric {
	return metric.With(&awscloudwatch.MetricOptions{Label: &label})
}

func graph(title string, plotted ...awscloudwatch.IMetric) awscloudwatch.IWidget {
	return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{
		Title: &title, Left: &plotted, Width: jsii.Number(dashboardWidth / 3),
		LeftYAxis: &awscloudwatch.YAxisProps{Min: jsii.Number(0), ShowUnits: jsii.Bool(false)},
	})
}
