package api

import (
	"encoding/json"
	"slices"

	"github.com/useby/useby/shared/policy"
)

// Filter selects the tasks that match all of its fields that are set.
type Filter struct {
	Agent     string  `json:"agent,omitempty" doc:"The agent's name or url."`
	TaskID    string  `json:"taskId,omitempty" doc:"The agent's id for the task."`
	Tenant    string  `json:"tenant,omitempty" doc:"The A2A tenant."`
	ContextID string  `json:"contextId,omitempty" doc:"The A2A context."`
	Policy    string  `json:"policy,omitempty" doc:"The policy's name."`
	Phase     Phase   `json:"phase,omitempty" enum:"watching,canceling,closed" doc:"What useby is doing about the task."`
	State     State   `json:"state,omitempty" enum:"unknown,submitted,working,input-required,auth-required,completed,failed,canceled,rejected" doc:"The state as last seen."`
	Outcome   Outcome `json:"outcome,omitempty" enum:"finished,expired,canceled,released,lost,abandoned,purged" doc:"How a closed task ended."`

	Open            bool            `json:"open,omitempty" doc:"Tasks that are not closed. It can only be true."`
	Attention       bool            `json:"attention,omitempty" doc:"Open tasks that need a person. It can only be true."`
	CancelWithin    policy.Duration `json:"cancelWithin,omitzero" doc:"Open tasks whose cancelAt is within this time, such as 1h, or is past."`
	ClosedWithin    policy.Duration `json:"closedWithin,omitzero" doc:"Tasks that closed within this time, such as 1h."`
	Labels          LabelFilter     `json:"label,omitzero" doc:"Tasks with this label, as KEY=VALUE. Repeat it to require several."`
	ReferenceTaskID string          `json:"referenceTaskId,omitempty" minLength:"1" doc:"Tasks that have this among their referenceTaskIds."`
	Parent          string          `json:"parent,omitempty" minLength:"1" doc:"The children of the task with this useby id."`
}

// LabelFilter is a list of labels that a task must have. It is not a slice, so that a
// [Filter] can be compared with ==. The zero value requires none.
type LabelFilter struct{ encoded string }

// Labeled returns a filter for the tasks that have all of these labels, each
// written as KEY=VALUE.
func Labeled(pairs ...string) LabelFilter {
	if len(pairs) == 0 {
		return LabelFilter{}
	}
	encoded, _ := json.Marshal(slices.Compact(slices.Sorted(slices.Values(pairs)))) // Strings always encode.
	return LabelFilter{string(encoded)}
}

// Pairs returns the labels as KEY=VALUE, sorted.
func (f LabelFilter) Pairs() (pairs []string) {
	_ = json.Unmarshal([]byte(f.encoded), &pairs) // Only the zero value fails, and it has none.
	return pairs
}

// Matches reports whether labels holds every label of the filter.
func (f LabelFilter) Matches(labels map[string]string) bool {
	if f.encoded == "" {
		return true
	}
	missing := f.Pairs()
	for key, value := range labels {
		// A key may hold an equals sign too, so a pair is never split.
		missing = slices.DeleteFunc(missing, func(pair string) bool { return pair == key+"="+value })
	}
	return len(missing) == 0
}

// MarshalJSON writes the filter as an array of its pairs.
func (f LabelFilter) MarshalJSON() ([]byte, error) { return json.Marshal(f.Pairs()) }

// UnmarshalJSON reads an array of pairs.
func (f *LabelFilter) UnmarshalJSON(data []byte) error {
	var pairs []string
	err := json.Unmarshal(data, &pairs)
	*f = Labeled(pairs...)
	return err
}
