package config

import (
	"regexp"
	"slices"
	"strings"
)

const exampleCaller = "arn:aws:iam::111122223333:role/orchestrator"

var (
	// The groups are the partition, the account and the role's name, without its path.
	callerRoleARN  = regexp.MustCompile(`^arn:([a-z-]+):iam::(\d{12}):role/(?:[^*]+/)?([\w+=,.@-]+)$`)
	assumedRoleARN = regexp.MustCompile(`^arn:([a-z-]+):sts::(\d{12}):assumed-role/([\w+=,.@-]+)/[^/]+$`)
	userARN        = regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:(?:root|user/[^*]+)$`)
)

// Admits reports whether an authenticated caller may register, see and change the
// agent's tasks. A role admits every session that assumed it.
func (a Agent) Admits(caller string) bool {
	session := assumedRoleARN.FindStringSubmatch(caller)
	return len(a.Callers) == 0 || slices.ContainsFunc(a.Callers, func(allowed string) bool {
		if session == nil {
			return allowed == caller
		}
		role := callerRoleARN.FindStringSubmatch(allowed)
		return role != nil && slices.Equal(role[1:], session[1:])
	})
}

func readCallers(v value) (callers []string) {
	items := v.list()
	if v.present() && len(items) == 0 {
		v.fail("is empty; name at least one caller, or remove it to admit every authenticated one")
	}
	for _, item := range items {
		name, ok := item.scalar(exampleCaller)
		if !ok {
			continue
		}
		switch session := assumedRoleARN.FindStringSubmatch(name); {
		case strings.Contains(name, "*"):
			item.fail("takes no wildcards; name each caller, or remove it to admit every authenticated one")
		case session != nil:
			item.fail("names one session of a role; write the role, arn:%s:iam::%s:role/%s", session[1], session[2], session[3])
		case strings.HasPrefix(name, "arn:") && !callerRoleARN.MatchString(name) && !userARN.MatchString(name):
			item.fail("%s is not the ARN of an IAM role or user, such as %s", quote(name), exampleCaller)
		default:
			callers = append(callers, name)
		}
	}
	return callers
}

func readTokens(v value, secrets secretNames) map[string]string {
	var tokens map[string]string
	callerBySecret := map[string]string{}
	for _, e := range v.mappingEntries("orchestrator: orchestrator-token") {
		item := v.child(e.key, e.value)
		secret := secrets.read(item)
		if !namePattern.MatchString(e.key) {
			v.keyValue(e).fail("%s cannot name a caller; use up to 64 letters, digits, dots, hyphens and underscores", quote(e.key))
		} else if other, taken := callerBySecret[secret]; taken && secret != "" {
			item.fail("%q has the same secret, so the two could not be told apart; give each its own", other)
		}
		if tokens == nil {
			tokens = map[string]string{}
		}
		tokens[e.key], callerBySecret[secret] = secret, e.key
	}
	return tokens
}
