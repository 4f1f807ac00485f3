package useby

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/metrics"
)

// metricPeriod is the default period of a metric.
const metricPeriod = 5 * time.Minute

// The statistics.
const (
	sum     = "Sum"
	maximum = "Maximum"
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

// usebyMetrics is the source of the metrics that the functions embed in their logs.
func (u *Useby) usebyMetrics() metricSource {
	return metricSource{deployment.MetricNamespace, map[string]*string{deployment.MetricDimension: &u.names.dimension}}
}

func (u *Useby) functionMetrics(name string) metricSource {
	return metricSource{"AWS/Lambda", map[string]*string{"FunctionName": u.functions[name].FunctionName()}}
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
	return requests.metric("PutRequests", sum).With(&awscloudwatch.MetricOptions{Period: seconds(time.Hour)})
}
