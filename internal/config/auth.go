package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const defaultKeyHeader = "X-Api-Key"

var (
	authTypes      = []AuthType{Bearer, APIKey, OAuth2, SigV4}
	authKeysByType = map[AuthType][]string{
		Bearer: {"secret"},
		APIKey: {"secret", "header"},
		OAuth2: {"secret", "tokenUrl", "clientId", "scopes", "audience", "resource"},
		SigV4:  {"service", "region", "roleArn"},
	}

	scope      = regexp.MustCompile(`^[!#-+\--\[\]-~]+$`)
	awsService = regexp.MustCompile(`^[a-z][a-z0-9.-]{0,62}$`)
	awsRegion  = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
	roleARN    = regexp.MustCompile(`^arn:aws[a-z-]*:iam::\d{12}:role/[\w+=,.@/-]+$`)
)

func readAuth(v value, secrets secretNames) *Auth {
	if !v.present() || v.kind == empty {
		return nil
	}
	s := v.section(authKeys)
	auth := &Auth{Type: oneOf(s.require("type", "bearer"), "type", authTypes, "")}
	if auth.Type == "" {
		return nil
	}
	used := authKeysByType[auth.Type]
	for _, e := range s.entries {
		if e.key != "type" && slices.Contains(authKeys.known, e.key) && !slices.Contains(used, e.key) {
			s.keyValue(e).fail("type %s has no use for %q; it takes %s", auth.Type, e.key, strings.Join(used, ", "))
		}
	}

	if auth.Type != SigV4 {
		auth.Secret = secrets.read(s.require("secret", exampleSecret))
	}
	switch auth.Type {
	case APIKey:
		auth.Header = cmp.Or(s.get("header").header(defaultKeyHeader), defaultKeyHeader)
	case OAuth2:
		auth.TokenURL = s.require("tokenUrl", "https://id.example.com/token").url()
		auth.ClientID = s.require("clientId", "useby").matching(shortText, "a client id", "useby")
		for _, item := range s.get("scopes").list() {
			auth.Scopes = append(auth.Scopes, item.matching(scope, "one scope in a list", "[tasks.read, tasks.cancel]"))
		}
		auth.Audience = s.get("audience").matching(shortText, "an audience", exampleURL)
		auth.Resource = s.get("resource").matching(shortText, "a resource", exampleURL)
	case SigV4:
		auth.Service = s.require("service", "bedrock-agentcore").matching(awsService, "a service's signing name", "bedrock-agentcore")
		auth.Region = s.get("region").matching(awsRegion, "a region", "eu-west-1")
		auth.RoleARN = s.get("roleArn").matching(roleARN, "a role's ARN", "arn:aws:iam::123456789012:role/useby")
	}
	return auth
}
