package console

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// tasksWith returns the address of the list that has these filters, given as names and values.
func tasksWith(pairs ...any) string {
	query := url.Values{}
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Add(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	return tasksAddress(query)
}

func tasksAddress(query url.Values) string {
	return strings.TrimSuffix(Path+"tasks?"+query.Encode(), "?")
}

// withoutBlanks drops the fields of a form that were left empty.
func withoutBlanks(query url.Values) url.Values {
	for name, values := range query {
		if query[name] = slices.DeleteFunc(values, func(v string) bool { return v == "" }); len(query[name]) == 0 {
			delete(query, name)
		}
	}
	return query
}

// trimmedAddress returns the address of the same list without stray spaces, or nothing if it has
// none. It is only offered, because an id or a label can really have such spaces.
func trimmedAddress(query url.Values) string {
	trimmed := url.Values{}
	for name, values := range query {
		for _, value := range values {
			if key, rest, isPair := strings.Cut(value, "="); isPair && name == "label" {
				value = strings.TrimSpace(key) + "=" + strings.TrimSpace(rest)
			}
			trimmed.Add(name, strings.TrimSpace(value))
		}
	}
	if trimmed.Encode() == query.Encode() {
		return ""
	}
	return tasksAddress(trimmed)
}
