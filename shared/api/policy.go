package api

import "github.com/useby/useby/shared/policy"

// PublishedPolicy is what anyone may know of a policy: the limits that a task meets.
type PublishedPolicy struct {
	Name        string                       `json:"name" doc:"The policy's name."`
	Revision    string                       `json:"revision" doc:"A hash of the policy, as in a task's policyRevision."`
	Description []string                     `json:"description" doc:"The policy in plain words, a sentence each. The wording may change."`
	Clocks      map[policy.Clock]policy.Rule `json:"clocks" doc:"The clocks that run, by name."`
	Expect      policy.Duration              `json:"expect,omitzero" doc:"How long a task usually takes."`
	Durable     bool                         `json:"durable,omitempty" doc:"No clock may cancel a task."`
	Shadow      bool                         `json:"shadow,omitempty" doc:"The clocks run, but cancel nothing."`
}

// PublishedPolicyList is the document at /.well-known/useby.json: the policies that
// are marked publish, by name.
type PublishedPolicyList struct {
	Policies []PublishedPolicy `json:"policies" doc:"In order of name."`
}

// NamedPolicy is a policy in force.
type NamedPolicy struct {
	Name     string `json:"name" doc:"The policy's name."`
	Revision string `json:"revision" doc:"A hash of the policy, as in a task's policyRevision."`
	policy.Policy
}

// PolicyList is every policy in force, by name.
type PolicyList struct {
	Policies []NamedPolicy `json:"policies" doc:"In order of name."`
}
