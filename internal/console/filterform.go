package console

import (
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/useby/useby/shared/api"
)

// filterForm has a field for each of the API's filters, under the API's name for it.
type filterForm struct {
	Shortcuts       []shortcut
	Open, Attention bool
	// Others are folded away, unless one of them is set.
	Usual, Others []field
	OthersSet     bool
}

// shortcut is a link to a list that people often want.
type shortcut struct {
	Name, Address string
	Current       bool
}

// field is a text field, or a menu if it has choices.
type field struct {
	Name, Label, Value, Hint string
	Choices                  []string
}

var shortcuts = []struct{ name, query string }{
	{"Open", "open=true"}, {"Needs attention", "attention=true"}, {"Cancel within an hour", "cancelWithin=1h"},
	{"Being cancelled", "phase=canceling"}, {"Expired", "outcome=expired"}, {"All", ""},
}

func newFilterForm(query url.Values, agents agentList, policies []api.NamedPolicy) filterForm {
	text := func(name, label, hint string) field {
		return field{Name: name, Label: label, Value: query.Get(name), Hint: hint}
	}
	menu := func(name, label string, choices []string) field {
		f := text(name, label, "")
		// A task can outlive its agent or its policy, so the address may name another.
		if f.Choices = append([]string{""}, choices...); !slices.Contains(f.Choices, f.Value) {
			f.Choices = append(f.Choices, f.Value)
		}
		return f
	}
	var policyNames []string
	for _, p := range policies {
		policyNames = append(policyNames, p.Name)
	}
	form := filterForm{
		Open: query.Has("open"), Attention: query.Has("attention"),
		Usual: []field{menu("agent", "Agent", agents.names()), menu("state", "State", choicesOf("State")), text("cancelWithin", "Cancel within", "such as 1h")},
		Others: []field{
			menu("policy", "Policy", policyNames), menu("phase", "Phase", choicesOf("Phase")), menu("outcome", "Outcome", choicesOf("Outcome")),
			text("closedWithin", "Closed within", "such as 1d"), text("taskId", "Task id", ""), text("contextId", "Context id", ""),
			text("tenant", "Tenant", ""), text("referenceTaskId", "Refers to task", ""), text("parent", "Parent", "useby's id"),
		},
	}
	// There is always one empty field, for another label.
	for _, label := range append(slices.Clone(query["label"]), "") {
		form.Usual = append(form.Usual, field{Name: "label", Label: "Label", Value: label, Hint: "KEY=VALUE"})
	}
	form.OthersSet = slices.ContainsFunc(form.Others, func(f field) bool { return f.Value != "" })

	filters := maps.Clone(query)
	filters.Del("offset")
	filters.Del("cursor")
	for _, s := range shortcuts {
		form.Shortcuts = append(form.Shortcuts, shortcut{s.name, strings.TrimSuffix(Path+"tasks?"+s.query, "?"), s.query == filters.Encode()})
	}
	return form
}

// choicesOf returns the values that the API takes for a field of its filter.
func choicesOf(name string) []string {
	f, _ := reflect.TypeFor[api.Filter]().FieldByName(name)
	return strings.Split(f.Tag.Get("enum"), ",")
}
