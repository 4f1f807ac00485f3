package useby

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
)

// nagSuppression is a rule of cdk-nag's AWS Solutions pack that a resource breaks on
// purpose.
type nagSuppression struct {
	rule, reason string
	// findings holds regular expressions. If it is set, only the rule's findings that
	// match one are suppressed.
	findings []string
}

// suppressNag writes the metadata that cdk-nag reads. An app that runs cdk-nag then needs
// no suppressions for useby, and other apps do not have to load it.
func suppressNag(resource constructs.IConstruct, suppressions ...nagSuppression) {
	var rules []map[string]any // CDK takes metadata as plain JSON values.
	for _, s := range suppressions {
		rule := map[string]any{"id": "AwsSolutions-" + s.rule, "reason": s.reason}
		var findings []map[string]string
		for _, expression := range s.findings {
			findings = append(findings, map[string]string{"regex": "/" + expression + "/"})
		}
		if findings != nil {
			rule["applies_to"] = findings
		}
		rules = append(rules, rule)
	}
	cfn := resource.Node().DefaultChild().(awscdk.CfnResource)
	cfn.AddMetadata(jsii.String("cdk_nag"), map[string]any{"rules_to_suppress": rules})
}

// suppressWildcards suppresses the findings about the given wildcards in the function's
// policy, and no others. Call it once, after the last grant.
func (f function) suppressWildcards(suppressions ...nagSuppression) {
	if len(suppressions) > 0 {
		suppressNag(f.Role().Node().FindChild(jsii.String("DefaultPolicy")), suppressions...)
	}
}

// anyResourceSuppression covers a grant on "*".
func anyResourceSuppression(reason string) nagSuppression {
	return nagSuppression{rule: "IAM5", reason: reason, findings: []string{`^Resource::\*$`}}
}

// anyObjectSuppression covers a grant on every object of the bucket with this id.
func anyObjectSuppression(bucketID, reason string) nagSuppression {
	return nagSuppression{rule: "IAM5", reason: reason, findings: []string{`^Resource::<\w*` + bucketID + `\w+\.Arn>\/\*$`}}
}
