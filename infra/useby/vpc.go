package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/config"
)

// joinVPC attaches the function to the VPC, if there is one, and returns the cdk-nag
// suppressions that this needs. CDK's own Vpc property needs each subnet's availability
// zone, which takes a lookup in the account.
func (f function) joinVPC(vpc *config.VPC) []nagSuppression {
	if vpc == nil {
		return nil
	}
	f.Node().DefaultChild().(awslambda.CfnFunction).SetVpcConfig(&awslambda.CfnFunction_VpcConfigProperty{
		SubnetIds:        jsii.Strings(sortedUnique(vpc.Subnets)...),
		SecurityGroupIds: jsii.Strings(sortedUnique(vpc.SecurityGroups)...),
	})
	actions := []string{
		"ec2:CreateNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
		"ec2:DeleteNetworkInterface", "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
	}
	f.allow(jsii.String("*"), actions...)
	// Only the Lambda service needs those actions. This denies them to the function's
	// code, whose calls are the only ones with this condition key.
	f.AddToRolePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
		Effect:     awsiam.Effect_DENY,
		Actions:    jsii.Strings(actions...),
		Resources:  jsii.Strings("*"),
		Conditions: &map[string]any{"Null": map[string]string{"lambda:SourceFunctionArn": "false"}},
	}))
	return []nagSuppression{anyResourceSuppression("Lambda needs its network interface actions on every resource. The function's own code is denied them.")}
}
