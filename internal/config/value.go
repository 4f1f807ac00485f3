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

// value is a place in the file, which may be absent. Its readers add a fault for
// what they cannot read, and then return their fallback, so that reading goes on.
type value struct {
	*node
	faults *faults
	// context and key begin each fault, as in `agent "quotes": timeout: …`.
	context, key string
}

func (v value) present() bool { return v.node != nil }

func (v value) fail(format string, args ...any) {
	if v.kind != broken {
		v.faults.add(v.at, "%s%s", v.enter(v.key).context, fmt.Sprintf(format, args...))
	}
}

// enter adds to the context of v and of everything beneath it.
func (v value) enter(context string) value {
	if context != "" {
		v.context += context + ": "
	}
	v.key = ""
	return v
}

func (v value) child(key string, n *node) value {
	v = v.enter(v.key)
	v.key, v.node = key, n
	return v
}

// keyOf is the place of an entry's key.
func (v value) keyOf(e entry) value { return v.child("", &node{kind: scalar, at: e.at, text: e.key}) }

// block returns a mapping's entries. One that is absent or empty has none.
func (v value) block(example string) []entry {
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

func (v value) section(allowed keys) section {
	example := allowed.known[0]
	for _, e := range v.block(fmt.Sprintf("%q", example+": …")) {
		if !slices.Contains(allowed.known, e.key) {
			v.keyOf(e).fail("%s", allowed.refusal(e.key))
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

// need is get for a key that must be there.
func (s section) need(key, example string) value {
	v := s.get(key)
	if !v.present() && (s.kind == mapping || s.kind == empty) {
		s.fail("%q is missing; add it, as in %s: %s", key, key, example)
	}
	return v
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

// named returns the agents or policies under v, each with its name as its key.
func (v value) named(noun, example string) (all []value) {
	for _, e := range v.block("a name with " + example + " indented beneath it") {
		item := value{node: e.value, faults: v.faults, key: e.key}
		switch home := homeOf(e.key); {
		case home != "" && e.value.kind != mapping && e.value.kind != empty:
			v.keyOf(e).fail("%q is where a name should be; it belongs %s", e.key, home)
		case !namePattern.MatchString(e.key):
			v.keyOf(e).fail("%s cannot name the %s; use up to 64 letters, digits, dots, hyphens and underscores, starting with a letter or digit", quote(e.key), noun)
		default:
			// A fault of the whole block reads best on the line that names it.
			named := *e.value
			named.at, item.node = e.at, &named
			all = append(all, item)
		}
	}
	return all
}

// list returns a list's items. One item may stand alone, without brackets.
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

// scalar returns v's text, and false if it is absent or is not one value. A key
// with nothing after it never takes its default: something was meant to be there.
func (v value) scalar(example string) (string, bool) {
	switch {
	case !v.present():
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

// matching returns v's text if it has the form that pattern and form both describe.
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

func (v value) count(fallback, most int) int {
	text, ok := v.scalar(strconv.Itoa(fallback))
	if !ok {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most || text[0] == '0' {
		v.fail("%s is not a whole number from 1 to %d", quote(text), most)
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
	case quote(text) == hidden:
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
