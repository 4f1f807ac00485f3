// Package pattern matches JSON against the patterns that Lambda's filters and EventBridge's
// rules share. It supports exact values and "exists", and rejects the rest.
package pattern

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Pattern matches an object whose every named field matches.
type Pattern map[string]field

// field has either a pattern for an object, or conditions of which a leaf must meet one.
type field struct {
	nested     Pattern
	conditions []condition
}

// condition asks for a value, unless exists is set.
type condition struct {
	value  any
	exists *bool
}

// Parse reads a pattern.
func Parse(text string) (Pattern, error) {
	var p Pattern
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return nil, fmt.Errorf("pattern %s: %w", text, err)
	}
	return p, nil
}

func (f *field) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		return json.Unmarshal(text, &f.nested)
	}
	return json.Unmarshal(text, &f.conditions)
}

func (c *condition) UnmarshalJSON(text []byte) error {
	if text[0] != '{' && text[0] != '[' {
		return json.Unmarshal(text, &c.value)
	}
	var operator struct{ Exists *bool }
	if json.Unmarshal(text, &operator) != nil || operator.Exists == nil {
		return fmt.Errorf("the local AWS emulation does not support the condition %s", text)
	}
	c.exists = operator.Exists
	return nil
}

// Match reports whether an event, as JSON, fits the pattern.
func (p Pattern) Match(event []byte) bool {
	var object map[string]any
	return json.Unmarshal(event, &object) == nil && p.match(object)
}

func (p Pattern) match(object map[string]any) bool {
	for name, f := range p {
		value, present := object[name]
		if !f.match(value, present) {
			return false
		}
	}
	return true
}

func (f field) match(value any, present bool) bool {
	object, isObject := value.(map[string]any)
	if f.nested != nil {
		return f.nested.match(object)
	}
	// Only a leaf can be said to exist.
	present = present && !isObject
	values, isList := value.([]any)
	if !isList {
		values = []any{value}
	}
	return slices.ContainsFunc(f.conditions, func(c condition) bool {
		if c.exists != nil {
			return *c.exists == present
		}
		return present && slices.Contains(values, c.value)
	})
}
