// Package iam decides whether a role's policies allow an action on a resource. It
// knows as much of IAM's language as the stack uses, and never allows more than AWS would.
package iam

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/useby/useby/internal/testkit/localaws/moto"
)

// Need is one permission that a call must have.
type Need struct{ Action, Resource string }

func (n Need) String() string { return n.Action + " on " + n.Resource }

// Role holds what a role is allowed. The zero Role allows nothing.
type Role struct{ allows, denies []statement }

type statement struct {
	Sid              string
	Effect           string
	Action, Resource List
	// Condition holds the values of each key, under each operator.
	Condition map[string]map[string]json.RawMessage
}

// sure reports whether the statement's conditions are known to hold. The only one that
// is known is that a resource belongs to this account, as everything on the rig does.
func (s statement) sure() bool {
	for operator, keys := range s.Condition {
		for key, value := range keys {
			if operator != "StringEquals" || !strings.HasSuffix(key, ":ResourceAccount") || string(value) != strconv.Quote(moto.Account) {
				return false
			}
		}
	}
	return true
}

// List is a list that a policy may write as a bare string.
type List []string

// UnmarshalJSON implements json.Unmarshaler.
func (list *List) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(list))
}

// Attach adds a policy document. A condition that cannot be weighed counts against the
// role: its Allow is left out, and its Deny holds. NotAction and the like are an error.
func (r *Role) Attach(document []byte) error {
	var policy struct {
		Version   string
		Statement []statement
	}
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&policy); err != nil {
		return fmt.Errorf("the rig cannot weigh this policy: %w", err)
	}
	for _, s := range policy.Statement {
		if s.Effect != "Allow" {
			r.denies = append(r.denies, s)
		} else if s.sure() {
			r.allows = append(r.allows, s)
		}
	}
	return nil
}

// Check returns an error that names the first need that the role does not meet.
func (r *Role) Check(needs ...Need) error {
	for _, need := range needs {
		if !slices.ContainsFunc(r.allows, need.in) || slices.ContainsFunc(r.denies, need.in) {
			return fmt.Errorf("the role does not allow %s", need)
		}
	}
	return nil
}

func (n Need) in(s statement) bool {
	// Case matters in a resource, and not in an action.
	return slices.ContainsFunc(s.Action, func(action string) bool { return like(strings.ToLower(action), strings.ToLower(n.Action)) }) &&
		slices.ContainsFunc(s.Resource, func(resource string) bool { return like(resource, n.Resource) })
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

func like(pattern, text string) bool {
	if !strings.ContainsAny(pattern, "*?") {
		return pattern == text
	}
	return regexp.MustCompile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(text)
}
