package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awss3"
	"github.com/aws/jsii-runtime-go"
)

// addBucket adds a private, encrypted bucket with one lifecycle rule. It is retained when
// the stack is deleted, because CloudFormation cannot delete a bucket that is not empty.
func (u *Useby) addBucket(id string, props *awss3.BucketProps, rule *awss3.LifecycleRule) awss3.Bucket {
	rule.AbortIncompleteMultipartUploadAfter = days(1)
	props.LifecycleRules = &[]*awss3.LifecycleRule{rule}
	props.BlockPublicAccess = awss3.BlockPublicAccess_BLOCK_ALL()
	props.Encryption = awss3.BucketEncryption_S3_MANAGED
	props.EnforceSSL = jsii.Bool(true)
	props.RemovalPolicy = awscdk.RemovalPolicy_RETAIN
	bucket := awss3.NewBucket(u, &id, props)
	suppressNag(bucket, nagSuppression{rule: "S1", reason: "Access logs would outweigh the small files that they describe. An account that audits reads can turn on CloudTrail's data events."})
	return bucket
}

func days(n int) awscdk.Duration { return awscdk.Duration_Days(jsii.Number(n)) }
