package useby

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/metrics"
)

// metricPeriod is the default period of a metric.
const metricPeriod = 5 * time.Minute

// The statistics.
const (
	sum     = "Sum"
	maximum = "Maximum"
	samples = "SampleCount"
)

// metricSource is a CloudWatch namespace with its dimensions.
type metricSource struct {
	namespace  string
	dimensions map[string]*string
}

func (s metricSource) metric(name metrics.Name, statistic string) awscloudwatch.Metric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
		Namespace: &s.namespace, DimensionsMap: &s.dimensions, MetricName: new(string(name)), Statistic: &statistic, Period: seconds(metricPeriod),
	})
}

func every(period time.Duration, metric awscloudwatch.Metric) awscloudwatch.Metric {
	return metric.With(&awscloudwatch.MetricOptions{Period: seconds(period)})
}

// total adds metrics up, and counts a missing value as zero if another part has one. An alarm
// can read at most ten.
func total(label string, period time.Duration, parts ...awscloudwatch.IMetric) awscloudwatch.MathExpression {
	byID := map[string]awscloudwatch.IMetric{}
	for i, part := range parts {
		byID[fmt.Sprint("m", i)] = part
	}
	return awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
		Label: &label, Period: seconds(period), UsingMetrics: &byID,
		Expression: jsii.String(strings.Join(slices.Sorted(maps.Keys(byID)), " + ")),
	})
}

// orZero fills the gaps in a count that is reported only when something happens. Without it an
// alarm looks further back for values, and one on DynamoDB's metrics never clears. The latest
// period may be filled before its value arrives, so the alarm must not need every period.
func orZero(count awscloudwatch.MathExpression) awscloudwatch.MathExpression {
	return awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
		Label: count.Label(), Period: count.Period(), UsingMetrics: count.UsingMetrics(),
		Expression: jsii.String("FILL(" + *count.Expression() + ", 0)"),
	})
}

// usebyMetrics is the source of the metrics that the functions embed in their logs.
func (u *Useby) usebyMetrics() metricSource {
	return metricSource{deployment.MetricNamespace, map[string]*string{deployment.MetricDimension: &u.names.dimension}}
}

func (u *Useby) functionMetrics(name string) metricSource {
	return metricSource{"AWS/Lambda", map[string]*string{"FunctionName": u.functions[name].FunctionName()}}
}

func (u *Useby) functionNames() []string { return slices.Sorted(maps.Keys(u.functions)) }

func (u *Useby) functionSeries(metric metrics.Name, statistic string, functions ...string) (all []awscloudwatch.IMetric) {
	for _, name := range functions {
		all = append(all, series(name, u.functionMetrics(name).metric(metric, statistic)))
	}
	return all
}

// streamBatches counts the batches that a function has read from the stream. Lambda reports
// IteratorAge once for each. Invocations would also count the notifier's deliveries.
func (u *Useby) streamBatches(function string) awscloudwatch.Metric {
	return every(time.Minute, u.functionMetrics(function).metric("IteratorAge", samples))
}

// droppedBatches counts the failed batches that Lambda could not write to their bucket.
func (u *Useby) droppedBatches() awscloudwatch.IMetric {
	return total("stream batches", metricPeriod, u.functionSeries("DestinationDeliveryFailures", sum, recorder, notifier)...)
}

// droppedDeliveries counts the events that a rule on the bus could not write to its dead-letter
// queue. It is a query, because there may be more rules than an alarm can list.
func (u *Useby) droppedDeliveries() awscloudwatch.IMetric {
	return awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
		Label: jsii.String("deliveries"), Period: seconds(metricPeriod),
		Expression: jsii.String(`SELECT SUM(InvocationsFailedToBeSentToDlq) FROM SCHEMA("AWS/Events", EventBusName, RuleName) ` +
			`WHERE EventBusName = '` + u.names.unique + `'`),
	})
}

func (u *Useby) apiMetrics() metricSource {
	return metricSource{"AWS/ApiGateway", map[string]*string{"ApiId": u.API.ApiId()}}
}

// apiErrorRate is a percentage, so that one failure counts in full when it is the only request.
func (u *Useby) apiErrorRate() awscloudwatch.IMetric {
	return awscloudwatch.NewMathExpression(&awscloudwatch.MathExpressionProps{
		Label: jsii.String("Percentage of requests that got a 5xx"), Period: seconds(metricPeriod),
		Expression: jsii.String("100 * failed / requests"),
		UsingMetrics: &map[string]awscloudwatch.IMetric{
			"failed":   u.apiMetrics().metric("5xx", sum),
			"requests": u.apiMetrics().metric("Count", sum),
		},
	})
}

// tableThrottles includes the indexes, which the table's own metrics leave out.
func (u *Useby) tableThrottles() []awscloudwatch.IMetric {
	table := metricSource{"AWS/DynamoDB", map[string]*string{"TableName": u.Table.TableName()}}
	index := func(name string) metricSource {
		return metricSource{"AWS/DynamoDB", map[string]*string{"TableName": u.Table.TableName(), "GlobalSecondaryIndexName": &name}}
	}
	due, children := index(deployment.DueIndex), index(deployment.ChildrenIndex)
	return []awscloudwatch.IMetric{
		series("table reads", table.metric("ReadThrottleEvents", sum)), series("table writes", table.metric("WriteThrottleEvents", sum)),
		series("index reads", due.metric("ReadThrottleEvents", sum)), series("index writes", due.metric("WriteThrottleEvents", sum)),
		series("children reads", children.metric("ReadThrottleEvents", sum)), series("children writes", children.metric("WriteThrottleEvents", sum)),
	}
}

func queueMetrics(queue awssqs.Queue) metricSource {
	return metricSource{"AWS/SQS", map[string]*string{"QueueName": queue.QueueName()}}
}

func messagesIn(queue awssqs.Queue) awscloudwatch.Metric {
	return queueMetrics(queue).metric("ApproximateNumberOfMessagesVisible", maximum)
}

// countWrites returns a metric of the objects written under prefix, or in the whole bucket
// if prefix is nil. It uses request metrics, because S3's free object count is updated
// only once a day.
func countWrites(bucket awss3.Bucket, id string, prefix *string) awscloudwatch.Metric {
	bucket.AddMetric(&awss3.BucketMetrics{Id: &id, Prefix: prefix})
	requests := metricSource{"AWS/S3", map[string]*string{"BucketName": bucket.BucketName(), "FilterId": &id}}
	// S3 may report a request late, which a short period would miss.
	return every(time.Hour, requests.metric("PutRequests", sum))
}
