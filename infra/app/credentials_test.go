package main

import (
	"slices"
	"strings"
	"testing"
)

// credentials has keys of JSON secrets, and agents on AgentCore.
var credentials = newStack("credentials")

func TestCredentialsAreGrantedExactly(t *testing.T) {
	var got []string
	for id, policy := range propertiesByID[struct {
		PolicyDocument struct{ Statement []statement }
	}](t, credentials, "AWS::IAM::Policy") {
		for _, s := range policy.PolicyDocument.Statement {
			for _, action := range s.Action {
				if service, _, _ := strings.Cut(action, ":"); slices.Contains([]string{"secretsmanager", "sts", "bedrock-agentcore"}, service) {
					got = append(got, strings.TrimSuffix(id, "RoleDefaultPolicy")+" "+action+" "+strings.Join(s.Resource, " "))
				}
			}
		}
	}
	const (
		secret   = "secretsmanager:GetSecretValue arn:AWS::Partition:secretsmanager:AWS::Region:AWS::AccountId:secret:"
		runtime  = "arn:aws:bedrock-agentcore:eu-west-2:111122223333:runtime/analyst-a1B2c3D4e5"
		endpoint = runtime + "/runtime-endpoint/DEFAULT"
	)
	equal(t, "grants", got, []string{
		"Sweeper " + secret + "prod/agents-??????",
		"Notifier " + secret + "prod/slack-??????",
		"Sweeper sts:AssumeRole arn:aws:iam::444455556666:role/useby",
		"Sweeper bedrock-agentcore:InvokeAgentRuntime " + runtime + " " + endpoint,
		"Sweeper bedrock-agentcore:GetAgentCard " + runtime + " " + endpoint,
	})
}
