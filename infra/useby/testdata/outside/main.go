// A user's own CDK app. The tests build it in a separate module.
package main

import (
	"log"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/infra/useby"
)

func main() {
	defer jsii.Close()
	app := awscdk.NewApp(nil)

	platform := awscdk.NewStack(app, jsii.String("platform"), nil)
	deadlines := add(platform, "Useby")
	deadlines.AddOutputs()
	deadlines.GrantCall(awsiam.NewRole(platform, jsii.String("Orchestrator"), &awsiam.RoleProps{
		AssumedBy: awsiam.NewServicePrincipal(jsii.String("ecs-tasks.amazonaws.com"), nil),
	}))
	awscdk.Tags_Of(deadlines).Add(jsii.String("team"), jsii.String("agents"), nil)

	// Two in one stack, whose name is as long as CloudFormation allows.
	teams := awscdk.NewStack(app, jsii.String("teams"), &awscdk.StackProps{StackName: jsii.String(strings.Repeat("Team", 32))})
	add(teams, "Useby")
	add(teams, "Sales & Support")

	app.Synth(nil)
}

func add(scope constructs.Construct, id string) *useby.Useby {
	u, err := useby.New(scope, id, useby.Props{ConfigFile: "useby.yaml"})
	if err != nil {
		log.Fatal(err)
	}
	return u
}
