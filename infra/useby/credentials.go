package useby

import (
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/agentcore"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/secret"
)

// allowAgentCredentials lets the function read the secrets and assume the roles
// that the agents' auth names, and call the AgentCore runtimes that it signs for itself.
func (f function) allowAgentCredentials(agents map[string]config.Agent) {
	var secrets, roles []string
	for _, agent := range agents {
		if agent.Auth != nil && agent.Auth.Secret != "" {
			secrets = append(secrets, agent.Auth.Secret)
		}
		if agent.Auth != nil && agent.Auth.RoleARN != "" {
			roles = append(roles, agent.Auth.RoleARN)
		}
	}
	for _, ref := range sortedUnique(secrets) {
		f.allowSecret(ref)
	}
	for _, arn := range sortedUnique(roles) {
		f.allow(&arn, "sts:AssumeRole")
	}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		if agent := agents[name]; agentcore.Signs(agent) && agent.Auth.RoleARN == "" {
			f.allowAgentCore(agent)
		}
	}
}

// allowAgentCore grants nothing if the agent's address names no runtime. That is not an
// error, since the app may grant the access itself.
func (f function) allowAgentCore(agent config.Agent) {
	needed, err := agentcore.Permissions(agent)
	if err != nil {
		awscdk.Annotations_Of(f.scope).AddInfo(jsii.String(fmt.Sprintf("The sweeper is granted no access to agent %q, because %v", agent.Name, err)))
	}
	for _, p := range needed {
		f.AddToRolePolicy(awsiam.NewPolicyStatement(&awsiam.PolicyStatementProps{
			Actions:   jsii.Strings(p.Action),
			Resources: jsii.Strings(p.Resources...),
		}))
	}
}

// allowSecret lets the function read a secret of the stack's account and region. IAM
// cannot grant only one of its keys.
func (f function) allowSecret(ref string) {
	name, _ := secret.Split(ref)
	f.allow(f.Stack().FormatArn(&awscdk.ArnComponents{
		Service:  jsii.String("secretsmanager"),
		Resource: jsii.String("secret"),
		// Secrets Manager adds six characters to the name. A star would also
		// match every secret whose name begins with this one.
		ResourceName: jsii.String(name + "-??????"),
		ArnFormat:    awscdk.ArnFormat_COLON_RESOURCE_NAME,
	}), "secretsmanager:GetSecretValue")
}

// sortedUnique sorts names and removes duplicates, so that one configuration always gives
// the same template.
func sortedUnique(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
