package useby

import (
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/interfaces/interfacesawscloudwatch"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/core/metrics"
)

// dashboardWidth is the width of CloudWatch's grid, which holds three graphs.
const dashboardWidth = 24

// addDashboard adds a dashboard that goes from the tasks down to the parts that move them.
func (u *Useby) addDashboard() {
	region := *awscdk.Stack_Of(u).Region()
	// All regions share one list of dashboards.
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
		Title: jsii.String("Alarms"), Alarms: &alarms, Width: jsii.Number(dashboardWidth), Height: jsii.Number(4),
	}))

	own := u.own()
	api := source{"AWS/ApiGateway", map[string]*string{"ApiId": u.API.ApiId()}}
	const oldest = "ApproximateAgeOfOldestMessage"
	dashboard.AddWidgets(
		graph("Tasks closed",
			line("closed", own.metric(metrics.Closed, sum)),
			line("expired", own.metric(metrics.Expired, sum))),
		graph("From deadline to cancel, in ms",
			line("median", own.metric(metrics.CancelLag, "p50")),
			line("p99", own.metric(metrics.CancelLag, "p99")),
			line("worst", own.metric(metrics.CancelLag, maximum))),
		graph("Sweeps and failed looks",
			line("scheduled sweeps", own.metric(metrics.Sweeps, sum)),
			line("failed looks", own.metric(metrics.FailedLooks, sum))),
	)
	dashboard.AddWidgets(
		graph("API requests",
			line("all", api.metric("Count", sum)), line("4xx", api.metric("4xx", sum)), line("5xx", api.metric("5xx", sum))),
		graph("Oldest message for the sweeper, in s",
			line("deadlines", ofQueue(u.wakeUps.deadlines).metric(metrics.Name(oldest), maximum)),
			line("looks", ofQueue(u.wakeUps.looks).metric(metrics.Name(oldest), maximum))),
		graph("Stream lag, in ms", u.functionLines("IteratorAge", maximum, recorder, notifier)...),
	)
	all := []string{register, sweeper, recorder, notifier}
	dashboard.AddWidgets(
		graph("Function errors", u.functionLines("Errors", sum, all...)...),
		graph("Function throttles", u.functionLines("Throttles", sum, all...)...),
		graph("Messages set aside", line("deliveries", messagesIn(u.failedDeliveries)), line("sweeps", messagesIn(u.wakeUps.failed))),
	)

	var logs []*string
	for _, name := range all {
		logs = append(logs, u.functions[name].LogGroup().LogGroupName())
	}
	dashboard.AddWidgets(awscloudwatch.NewLogQueryWidget(&awscloudwatch.LogQueryWidgetProps{
		Title: jsii.String("Latest warnings and errors"), LogGroupNames: &logs, Width: jsii.Number(dashboardWidth),
		QueryLines: jsii.Strings("fields @timestamp, level, msg, id, agent, error", `filter level in ["WARN", "ERROR"]`, "sort @timestamp desc", "limit 50"),
	}))
}

func (u *Useby) functionLines(metric, statistic string, functions ...string) (lines []awscloudwatch.IMetric) {
	for _, name := range functions {
		lines = append(lines, line(name, u.ofFunction(name).metric(metrics.Name(metric), statistic)))
	}
	return lines
}

func line(label string, metric awscloudwatch.Metric) awscloudwatch.IMetric {
	return metric.With(&awscloudwatch.MetricOptions{Label: &label})
}

func graph(title string, lines ...awscloudwatch.IMetric) awscloudwatch.IWidget {
	return awscloudwatch.NewGraphWidget(&awscloudwatch.GraphWidgetProps{
		Title: &title, Left: &lines, Width: jsii.Number(dashboardWidth / 3),
		LeftYAxis: &awscloudwatch.YAxisProps{Min: jsii.Number(0), ShowUnits: jsii.Bool(false)},
	})
}
