package cli

import (
	"strings"
	"testing"
)

func TestCheckExplainsTheLimitsOfAWS(t *testing.T) {
	const (
		vpc     = "\naws: {vpc: {id: vpc-1, subnets: subnet-1, securityGroups: sg-1}}"
		runtime = "agents: {a: {url: 'https://a/runtimes/arn%3Aaws%3Abedrock-agentcore%3Aeu-west-1%3A111122223333%3Aruntime%2Fr/invocations', "
		signed  = "auth: {type: sigv4, service: bedrock-agentcore"
	)
	for source, want := range map[string][]string{
		"aws: {jwt: {issuer: 'https://id', audience: useby}}":                                                            {"signed with RSA"},
		"agents: {a: {url: 'https://a', callers: ['arn:aws:iam::111122223333:root', 'arn:aws:iam::444455556666:root']}}": {"111122223333 and 444455556666", "assume a role"},
		"agents: {a: {url: 'https://a', push: true}}" + vpc:                                                              {"cannot push from a VPC"},
		"agents: {a: {url: 'https://a1.execute-api.eu-west-1.amazonaws.com'}}" + vpc:                                     {"calls get 403"},
		"agents: {a: {url: 'https://a', " + signed + "}}}":                                                               {"grants no access"},
		runtime + signed + "}}}": {"grants the sweeper bedrock-agentcore:GetAgentCard", "runtime/r/runtime-endpoint/DEFAULT", "Session-Id to taskHeaders"},
		runtime + signed + ", roleArn: 'arn:aws:iam::111122223333:role/r'}}}": {"roleArn needs bedrock-agentcore:InvokeAgentRuntime"},
	} {
		check(t, source).want(0, want...)
	}

	plain := "agents: {a: {url: 'https://a1.execute-api.eu-west-1.amazonaws.com', push: true, callers: ['arn:aws:iam::111122223333:root']}}"
	if r := check(t, plain).want(0); strings.Contains(r.out, "On AWS") {
		t.Errorf("there is nothing to note in:\n%s", r.out)
	}
}
