package secret

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/useby/useby/internal/input/textfile"
)

var (
	// jsonStart matches the start of a JSON object, even one that a shell or an editor has
	// spoiled or that follows a comment. A bare token may start with a brace, so the brace
	// alone is not enough.
	jsonStart = regexp.MustCompile(`(?s)(^|\n)['"\[]?\s*\{\s*(\}$|\\?["'“‘].*:|[\w-]+\s*:.*\}$)`)
	// commonKey matches the only keys that an error may quote. Any other could be a
	// credential that was typed into the wrong box.
	commonKey = regexp.MustCompile(`(?i)^((api|access|auth|bearer|client|secret|signing|slack|webhook)[-_ ]?)*(token|key|secret|password|url|value)$`)
)

// Split divides a reference, which is NAME or NAME#KEY, into the secret's name and the key
// to take from its JSON.
func Split(ref string) (name, key string) {
	name, key, _ = strings.Cut(ref, "#")
	return name, key
}

// Lookup returns the value that a reference stands for, given a way to read a secret's text.
// Every Source that has storage of its own calls it, so a secret means the same in each.
func Lookup(ref string, read func(name string) (string, error)) (string, error) {
	name, key := Split(ref)
	stored, err := read(name)
	if err != nil {
		return "", err
	}
	value, err := valueIn(stored, name, key)
	if err != nil {
		return "", contentError{err}
	}
	return value, nil
}

// contentError means that a secret was read, but holds nothing that can be used.
type contentError struct{ error }

func valueIn(stored, name, key string) (string, error) {
	decoded, err := textfile.Decode([]byte(stored))
	if err != nil {
		return "", fmt.Errorf("secret %q is not UTF-8 text: save it as UTF-8", name)
	}
	text := strings.TrimSpace(string(decoded))
	if text == "" {
		return "", fmt.Errorf("secret %q is empty: store its value", name)
	}

	// The decoder's error is dropped, because it quotes the text.
	var fields map[string]json.RawMessage
	valid := json.Unmarshal([]byte(text), &fields) == nil && fields != nil
	switch {
	case valid && key == "":
		return "", fmt.Errorf("secret %q holds JSON, not a bare value: write %s#%s in useby.yaml to use one of its keys, or store only the value", name, name, suggestKey(fields))
	case valid:
		return field(name, key, fields)
	case jsonStart.MatchString(text):
		return "", fmt.Errorf(`secret %q looks like JSON, but is not one valid object: store only the value, or only {"KEY": "VALUE"}, with no comment and with plain double quotes, which a shell may have removed; if this is the value, store it under a key, and write %s#KEY`, name, name)
	case key != "":
		return "", fmt.Errorf("secret %q is not a JSON object, so it has no key %q: remove #%s in useby.yaml, or store JSON", name, key, key)
	}
	return text, nil
}

func field(name, key string, fields map[string]json.RawMessage) (string, error) {
	raw, found := fields[key]
	if !found {
		for _, other := range slices.Sorted(maps.Keys(fields)) {
			if strings.EqualFold(strings.TrimSpace(other), key) {
				return "", fmt.Errorf("secret %q has no key %q, but has %q: make the two the same", name, key, other)
			}
		}
		return "", fmt.Errorf("secret %q has no key %q: add it, or write %s#%s in useby.yaml to use another", name, key, name, suggestKey(fields))
	}
	var value string
	err := json.Unmarshal(raw, &value)
	switch value = strings.TrimSpace(value); {
	case err != nil:
		return "", fmt.Errorf("key %q of secret %q is not a string: store the value in double quotes", key, name)
	case value == "":
		return "", fmt.Errorf("key %q of secret %q is empty: store its value", key, name)
	case strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }):
		return "", fmt.Errorf("key %q of secret %q is not one line of UTF-8 text: it must hold only the value", key, name)
	}
	return value, nil
}

// suggestKey returns the one key that is likely to hold a credential, or a placeholder.
func suggestKey(fields map[string]json.RawMessage) string {
	likely := slices.DeleteFunc(slices.Collect(maps.Keys(fields)), func(key string) bool { return !commonKey.MatchString(key) })
	if len(likely) != 1 {
		return "KEY"
	}
	return likely[0]
}
