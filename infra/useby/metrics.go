package useby

import (
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awscloudwatch"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/metrics"
)

// metricPeriod is how long a metric is gathered for, unless it says otherwise.
const metricPeriod = 5 * time.Minute

// The statistics.
const (
	sum     = "Sum"
	maximum = "Maximum"
)

// source is where metrics are filed in CloudWatch.
type source struct {
	namespace  string
	dimensions map[string]*string
}

func (s source) metric(name metrics.Name, statistic string) awscloudwatch.Metric {
	return awscloudwatch.NewMetric(&awscloudwatch.MetricProps{
		Namespace: &s.namespace, DimensionsMap: &s.dimensions, MetricName: new(string(name)), Statistic: &statistic, Period: seconds(metricPeriod),
	})
}

// own is the source of the metrics that the functions embed in their logs.
func (u *Useby) own() source {
	return source{deployment.MetricNamespace, map[string]*string{deployment.MetricDimension: &u.names.dimension}}
}

func (u *Useby) ofFunction(name string) source {
	return source{"AWS/Lambda", map[string]*string{"FunctionName": u.functions[name].FunctionName()}}
}

func ofQueue(queue awssqs.Queue) source {
	return source{"AWS/SQS", map[string]*string{"QueueName": queue.QueueName()}}
}

func messagesIn(queue awssqs.Queue) awscloudwatch.Metric {
	return ofQueue(queue).metric("ApproximateNumberOfMessagesVisible", maximum)
}

// countWrites has S3 count the objects written under a prefix, or anywhere if it is
// nil. S3's free count of a bucket's objects comes only once a day.
func countWrites(bucket awss3.Bucket, id string, prefix *string) awscloudwatch.Metric {
	bucket.AddMetric(&awss3.BucketMetrics{Id: &id, Prefix: prefix})
	requests := source{"AWS/S3", map[string]*string{"BucketName": bucket.BucketName(), "FilterId": &id}}
	// S3 may report a request late, which a short period would miss.
	return requests.metric("PutRequests", sum).With(&awscloudwatch.MetricOptions{Period: seconds(time.Hour)})
}
