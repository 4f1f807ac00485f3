package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/policy"
)

// value is a node that may be absent, with the context for its faults. A method that
// cannot read it records a fault and returns a fallback, so that reading continues.
type value struct {
	*node
	faults *faults
	// context and key begin each fault, as in `agent "quotes": timeout: …`.
	context, key string
}

func (v value) present() bool { return v.node != nil }

func (v value) fail(format string, args ...any) {
	if v.kind != invalid {
		v.faults.add(v.at, "%s%s", v.withContext(v.key).context, fmt.Sprintf(format, args...))
	}
}

// withContext extends the prefix of the faults of v and its descendants.
func (v value) withContext(context string) value {
	if context != "" {
		v.context += context + ": "
	}
	v.key = ""
	return v
}

func (v value) child(key string, n *node) value {
	v = v.withContext(v.key)
	v.key, v.node = key, n
	return v
}

// keyValue returns an entry's key as a value, so that a fault can point at the key.
func (v value) keyValue(e entry) value {
	return v.child("", &node{kind: scalar, at: e.at, text: e.key})
}

// mappingEntries returns a mapping's entries. One that is absent or empty has none.
func (v value) mappingEntries(example string) []entry {
	if !v.present() {
		return nil
	}
	if v.kind != mapping && v.kind != empty {
		v.fail("expected keys and values, such as %s", example)
	}
	return v.entries
}

// section is a mapping whose keys have been checked.
type section struct{ value }

func (v value) section(allowed keySet) section {
	example := allowed.known[0]
	for _, e := range v.mappingEntries(fmt.Sprintf("%q", example+": …")) {
		if !slices.Contains(allowed.known, e.key) {
			v.keyValue(e).fail("%s", allowed.unknownKeyMessage(e.key))
		}
	}
	return section{v}
}

func (s section) get(key string) value {
	if s.present() {
		for _, e := range s.entries {
			if e.key == key {
				return s.child(key, e.value)
			}
		}
	}
	return s.child(key, nil)
}

// require is like get, and records a fault if the key is missing.
func (s section) require(key, example string) value {
	v := s.get(key)
	if !v.present() && (s.kind == mapping || s.kind == empty) {
		s.fail("%q is missing; add it, as in %s: %s", key, key, example)
	}
	return v
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// namedItems returns the agents or policies under v, each with its name as its key.
func (v value) namedItems(noun, example string) (all []value) {
	for _, e := range v.mappingEntries("a name with " + example + " indented beneath it") {
		item := value{node: e.value, faults: v.faults, key: e.key}
		switch location := whereKeyBelongs(e.key); {
		case location != "" && e.value.kind != mapping && e.value.kind != empty:
			v.keyValue(e).fail("%q is where a name should be; it belongs %s", e.key, location)
		case !namePattern.MatchString(e.key):
			v.keyValue(e).fail("%s cannot name the %s; use up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit", quote(e.key), noun)
		default:
			// Report a fault of the whole block on the line that names it.
			item.node = e.value.withPosition(e.at)
			all = append(all, item)
		}
	}
	return all
}

// list returns a list's items. A single item needs no brackets.
func (v value) list() (items []value) {
	switch {
	case !v.present() || v.kind == empty:
		return nil
	case v.kind != list:
		return []value{v}
	}
	for _, item := range v.items {
		v.node = item
		items = append(items, v)
	}
	return items
}

// scalar returns v's text, or false if v is absent or is not a scalar. A key with no
// value is a fault and never gets the default, because its value was probably forgotten.
func (v value) scalar(example string) (string, bool) {
	if !v.present() {
		return "", false
	}
	switch {
	case v.kind == empty, v.kind == scalar && v.text == "":
		v.fail("has no value; write one, such as %s, or remove it", example)
	case v.kind != scalar:
		v.fail("expected one value, such as %s", example)
	case strings.Contains(v.text, "${"), strings.Contains(v.text, "{{"):
		v.fail("useby does not expand variables; write the value itself, such as %s", example)
	default:
		return v.text, true
	}
	return "", false
}

// matching returns v's text if it matches pattern. form describes the pattern in the fault.
func (v value) matching(pattern *regexp.Regexp, form, example string) string {
	text, ok := v.scalar(example)
	if ok && !pattern.MatchString(text) {
		v.fail("%s is not %s, such as %s", quote(text), form, example)
		return ""
	}
	return text
}

func (v value) boolean() bool {
	text, ok := v.scalar("true")
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	if ok {
		v.fail("%s is neither true nor false; write one of them", quote(text))
	}
	return false
}

func (v value) positiveInt(fallback, limit int) int {
	text, ok := v.scalar(strconv.Itoa(fallback))
	if !ok {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > limit || text[0] == '0' {
		v.fail("%s is not a whole number from 1 to %d", quote(text), limit)
		return fallback
	}
	return n
}

func (v value) duration(fallback policy.Duration) policy.Duration {
	text, ok := v.scalar("90s, 15m or 4h")
	if !ok {
		return fallback
	}
	d, err := policy.ParseDuration(text)
	switch {
	case err == nil:
		return d
	case quote(text) == redacted:
		v.fail("expected a duration, such as 90s, 15m or 4h")
	default:
		v.fail("%v", err)
	}
	return fallback
}

// oneOf returns the choice that v names, or the fallback if v is absent.
func oneOf[S ~string](v value, noun string, choices []S, fallback S) S {
	if !v.present() {
		return fallback
	}
	example := "a name"
	if len(choices) > 0 {
		example = string(choices[0])
	}
	text, ok := v.scalar(example)
	if ok && !slices.Contains(choices, S(text)) {
		v.key = ""
		v.fail("unknown %s %s; %s", noun, quote(text), humanize.Hint(text, choices))
		return ""
	}
	return S(text)
}
