package useby

import (
	"fmt"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/deployment"
)

// The filters that pass only the changes with something to report: a write that
// added events, and the removal of a task that was still open. A filter can ask
// whether a leaf exists, but not an attribute, hence the "N".
var (
	filterNews   = fmt.Sprintf(`{"dynamodb":{"NewImage":{%q:{"N":[{"exists":true}]}}}}`, deployment.AttrNews)
	filterPurged = fmt.Sprintf(`{"eventName":["REMOVE"],"dynamodb":{"OldImage":{%q:{"N":[{"exists":true}]}}}}`, deployment.AttrSweepAt)
)

// streamPatience is how long a failing record is retried before it is set aside:
// enough to outlast an outage, and well inside the day that the stream keeps it.
const streamPatience = 6 * time.Hour

// readStream feeds the function the table's news, gathered for up to window.
// What it keeps failing on goes to a bucket, the one kind of destination that
// keeps the records themselves and not just their place in the stream.
func (u *Useby) readStream(f function, window time.Duration) {
	failed := u.failedBatches
	u.Table.GrantStreamRead(f.Function)
	f.allow(failed.BucketArn(), "s3:ListBucket")
	// Were the bucket deleted, another account could take its name and get the records.
	f.AddToRolePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Actions:    jsii.Strings("s3:PutObject"),
		Resources:  &[]*string{failed.ArnForObjects(jsii.String("*"))},
		Conditions: &map[string]any{"StringEquals": map[string]*string{"s3:ResourceAccount": f.Stack().Account()}},
	}))
	f.addMapping("Stream", &awslambda.CfnEventSourceMappingProps{
		EventSourceArn: u.Table.TableStreamArn(),
		// LATEST would miss what is written while the mapping starts.
		StartingPosition:               jsii.String("TRIM_HORIZON"),
		BatchSize:                      jsii.Number(1000),
		MaximumBatchingWindowInSeconds: seconds(window).ToSeconds(nil),
		BisectBatchOnFunctionError:     true,
		MaximumRecordAgeInSeconds:      seconds(streamPatience).ToSeconds(nil),
		FilterCriteria: &awslambda.CfnEventSourceMapping_FilterCriteriaProperty{
			Filters: []*awslambda.CfnEventSourceMapping_FilterProperty{{Pattern: &filterNews}, {Pattern: &filterPurged}},
		},
		DestinationConfig: &awslambda.CfnEventSourceMapping_DestinationConfigProperty{
			OnFailure: &awslambda.CfnEventSourceMapping_OnFailureProperty{Destination: failed.BucketArn()},
		},
	})
}

// streamWildcards excuses the wildcards that readStream grants.
func streamWildcards() []exception {
	return []exception{
		anyResource("dynamodb:ListStreams, which Lambda asks for, cannot be limited to a table."),
		anyObject("FailedBatches", "Lambda chooses the name of a failed batch."),
	}
}
