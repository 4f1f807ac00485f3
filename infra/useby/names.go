package useby

import (
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
)

const (
	// maxPrefixLength leaves space for the hash and a destination's id in SQS's limit of
	// 80 characters.
	maxPrefixLength = 39
	hashLength      = 8
	// defaultID is the id that infra/app gives the construct.
	defaultID = "Useby"
)

// names distinguishes one deployment from the others in its account and region.
type names struct {
	// unique is the name, or name prefix, of resources for which CloudFormation generates
	// no name or an unreadable one. It has lower-case letters, digits and hyphens:
	// useby-0a1b2c3d.
	unique string
	// dimension is the value of the Stack dimension on the deployment's metrics.
	dimension string
}

func namesOf(construct constructs.Construct) names {
	stack := awscdk.Stack_Of(construct)
	// A nested stack's name is not known until it is deployed.
	top := stack
	for top.NestedStackParent() != nil {
		top = top.NestedStackParent()
	}
	prefix := "useby"
	if name := top.StackName(); !*awscdk.Token_IsUnresolved(name) {
		prefix = (*name)[:min(len(*name), maxPrefixLength)]
	}
	// CDK's name ends in a hash of the stack's whole name and the construct's path.
	cdkName := *awscdk.Names_UniqueResourceName(construct, &awscdk.UniqueResourceNameOptions{})
	unique := strings.ToLower(prefix + "-" + cdkName[len(cdkName)-hashLength:])

	// Only one construct can have this path, so the stack's name is enough to identify it.
	if *construct.Node().Path() == *top.Node().Path()+"/"+defaultID {
		return names{unique: unique, dimension: *top.StackName()}
	}
	return names{unique: unique, dimension: unique}
}
