// Package agentcore works out the IAM permissions that calls to an agent on Bedrock
// AgentCore need. The stack grants them, and useby check explains them.
package agentcore

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/useby/useby/internal/config"
)

const service = "bedrock-agentcore"

// SessionHeader routes a call to the session that holds its task.
const SessionHeader = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id"

// userHeader makes a call on behalf of a user, which needs a further action.
const userHeader = "X-Amzn-Bedrock-AgentCore-Runtime-User-Id"

// None of these admits a character that IAM takes for a wildcard or a variable.
var (
	runtimePath  = regexp.MustCompile(`^/runtimes/(arn:aws[a-z-]*:` + service + `:[a-z0-9-]+:\d{12}:runtime/[\w-]+)/invocations(/|$)`)
	endpointName = regexp.MustCompile(`^\w+$`)
)

var errNoRuntime = errors.New("its address does not name a runtime's ARN and endpoint, as in /runtimes/ARN/invocations?qualifier=NAME")

// Permission is an action, and the resources that it must be allowed on.
type Permission struct {
	Action string
	// Resources holds a runtime and one of its endpoints. AgentCore checks both.
	Resources []string
}

// Signs reports whether useby signs the agent's calls for AgentCore.
func Signs(agent config.Agent) bool {
	return agent.Auth != nil && agent.Auth.Type == config.SigV4 && agent.Auth.Service == service
}

// TakesHeader reports whether the agent's registrations may set a header.
func TakesHeader(agent config.Agent, header string) bool {
	return slices.ContainsFunc(agent.TaskHeaders, func(name string) bool { return strings.EqualFold(name, header) })
}

// Permissions returns what the identity that signs for the agent must be allowed.
func Permissions(agent config.Agent) ([]Permission, error) {
	address := agent.URL
	if agent.Endpoint != nil {
		address = agent.Endpoint.URL
	}
	called := resources(address)
	if called == nil {
		return nil, errNoRuntime
	}
	needed := []Permission{{service + ":InvokeAgentRuntime", called}}
	if TakesHeader(agent, userHeader) {
		needed = append(needed, Permission{service + ":InvokeAgentRuntimeForUser", called})
	}
	// The card is not read if there is an endpoint, and it may be served from elsewhere.
	if card := resources(cmp.Or(agent.CardURL, agent.URL)); agent.Endpoint == nil && card != nil {
		needed = append(needed, Permission{service + ":GetAgentCard", card})
	}
	return needed, nil
}

// resources returns the ARNs of the runtime and endpoint at an address, or nil.
func resources(address string) []string {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	runtime, endpoint := runtimePath.FindStringSubmatch(u.Path), cmp.Or(u.Query().Get("qualifier"), "DEFAULT")
	if runtime == nil || !endpointName.MatchString(endpoint) {
		return nil
	}
	return []string{runtime[1], runtime[1] + "/runtime-endpoint/" + endpoint}
}
