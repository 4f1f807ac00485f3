package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/policy"
)

// keys is what one section of the file can hold.
type keys struct {
	// noun is what its keys are called, and place where they go.
	noun, place string
	known       []string
}

var (
	topKeys = keys{noun: "key", place: "at the top level, with no indentation",
		known: []string{"agents", "policies", "notify", "aws", "serve"}}
	agentKeys = keys{noun: "key", place: "under an agent's name",
		known: []string{"url", "policy", "timeout", "maxConcurrent", "cardUrl", "endpoint", "auth", "tenant", "taskHeaders", "extensions", "ignoreChanges", "callers", "push", "adopt"}}
	adoptKeys = keys{noun: "key", place: `under an agent's "adopt"`,
		known: []string{"every"}}
	endpointKeys = keys{noun: "key", place: `under an agent's "endpoint"`,
		known: []string{"url", "binding", "version"}}
	authKeys = keys{noun: "key", place: `under an agent's "auth"`,
		known: []string{"type", "secret", "header", "tokenUrl", "clientId", "scopes", "audience", "resource", "service", "region", "roleArn"}}
	policyKeys = keys{noun: "key", place: "under a policy's name",
		known: []string{"clocks", "expect", "poll", "durable", "shadow", "publish", "lostAfter", "giveUpAfter", "retention"}}
	clockKeys = keys{noun: "clock", place: `under a policy's "clocks"`,
		known: names(policy.Clocks())}
	ruleKeys = keys{noun: "key", place: "under a clock's name",
		known: []string{"limit", "then"}}
	notifyKeys = keys{noun: "key", place: `in an item of "notify"`,
		known: []string{"webhook", "slack", "secret", "events", "agents"}}
	awsKeys = keys{noun: "key", place: `under "aws"`,
		known: []string{"email", "jwt", "vpc"}}
	jwtKeys = keys{noun: "key", place: `under "jwt" in "aws"`,
		known: []string{"issuer", "audience"}}
	vpcKeys = keys{noun: "key", place: `under "vpc" in "aws"`,
		known: []string{"id", "subnets", "securityGroups"}}
	serveKeys = keys{noun: "key", place: `under "serve"`,
		known: []string{"publicUrl", "tokens"}}

	everySection = []keys{topKeys, agentKeys, adoptKeys, endpointKeys, authKeys, policyKeys, clockKeys, ruleKeys, notifyKeys, awsKeys, jwtKeys, vpcKeys, serveKeys}
)

func names[S ~string](values []S) (names []string) {
	for _, v := range values {
		names = append(names, string(v))
	}
	return names
}

// refusal says why the section cannot hold a key, and what was probably meant.
func (k keys) refusal(key string) string {
	hint := humanize.Hint(key, k.known)
	if before, _, joined := strings.Cut(key, ":"); joined && slices.Contains(k.known, before) {
		return fmt.Sprintf("%q needs a space after its colon", before)
	}
	if home := homeOf(key); home != "" {
		hint = "it belongs " + home
	}
	return fmt.Sprintf("unknown %s %s; %s", k.noun, quote(key), hint)
}

// homeOf says where a key belongs, for one that is indented too much or too little.
func homeOf(key string) string {
	var places []string
	for _, section := range everySection {
		if slices.Contains(section.known, key) {
			places = append(places, section.place)
		}
	}
	return strings.Join(places, ", or ")
}
