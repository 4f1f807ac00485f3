// Package strictjson decodes the API's JSON, from a request or a file. It rejects what
// encoding/json would silently ignore or change, and its errors name the field and the fix.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/internal/input/timestamp"
	"github.com/useby/useby/shared/policy"
)

// ErrNotObject is returned for JSON that is not an object. Any other error is a *task.Invalid.
var ErrNotObject = errors.New("expected a JSON object")

// Decode fills the struct that into points to from well-formed JSON. Unlike encoding/json
// it accepts each name only once and only in its exact spelling: a "TTL" or a second
// "ttl" would change when the task is cancelled. A null is left out, whether it is a field
// or is in a list or map of strings, where encoding/json would make it an empty string.
func Decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return ErrNotObject
	}
	target := reflect.ValueOf(into).Elem()
	known := FieldsOf(target.Type())
	seen := map[string]bool{}
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return &task.Invalid{Field: name, Text: "is not valid JSON: " + err.Error()}
		}
		field, ok := known.ByName[name]
		switch {
		case !ok:
			return &task.Invalid{Field: fmt.Sprintf("%.100s", name), Text: "unknown field; " + humanize.Hint(name, known.Names)}
		case seen[name]:
			return &task.Invalid{Field: name, Text: "is given twice"}
		}
		seen[name] = true
		err := decodeValue(raw, target.FieldByIndex(field.Index))
		if inner, ok := errors.AsType[*task.Invalid](err); ok {
			return &task.Invalid{Field: name + "." + inner.Field, Text: inner.Text}
		} else if err != nil {
			return &task.Invalid{Field: name, Text: err.Error()}
		}
	}
	return nil
}

func decodeValue(raw json.RawMessage, into reflect.Value) (err error) {
	if string(raw) == "null" {
		return nil
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		if err = Decode(raw, into.Interface()); errors.Is(err, ErrNotObject) {
			return errors.New("must be an object, with the fields " + strings.Join(FieldsOf(into.Type().Elem()).Names, ", "))
		}
		return err
	}
	var text string
	isText := json.Unmarshal(raw, &text) == nil
	switch target := into.Addr().Interface().(type) {
	case *policy.Duration:
		if isText {
			*target, err = policy.ParseDuration(text)
			return err
		}
		if raw[0] >= '0' && raw[0] <= '9' {
			return fmt.Errorf(`%.20[1]s is a number with no unit; write a string such as "%.20[1]ss" or "%.20[1]sm"`, raw)
		}
		return errors.New(`must be a string with a unit, such as "90s"`)
	case *time.Time:
		if !isText {
			return errors.New("must be a string in RFC 3339 with a zone, such as " + timestamp.Example)
		}
		*target, err = timestamp.Parse(text)
		return err
	case *[]string:
		*target, err = decodeList(raw)
	case *map[string]string:
		*target, err = decodeMap(raw)
	default:
		err = json.Unmarshal(raw, target)
	}
	if err != nil {
		return errors.New("must be " + describeType(into.Type()))
	}
	// encoding/json turns an escape such as \ud83d, with no second half, into U+FFFD.
	if strings.ContainsRune(text, utf8.RuneError) && !bytes.ContainsRune(raw, utf8.RuneError) && !bytes.Contains(bytes.ToLower(raw), []byte(`\ufffd`)) {
		return errors.New("holds half of a surrogate pair, which is not text")
	}
	return nil
}

func decodeList(raw json.RawMessage) (list []string, err error) {
	var items []*string
	err = json.Unmarshal(raw, &items)
	for _, item := range items {
		if item != nil {
			list = append(list, *item)
		}
	}
	return list, err
}

func decodeMap(raw json.RawMessage) (map[string]string, error) {
	var values map[string]*string
	err := json.Unmarshal(raw, &values)
	given := make(map[string]string, len(values))
	for key, value := range values {
		if value != nil {
			given[key] = *value
		}
	}
	return given, err
}

func describeType(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[bool]():
		return "true or false"
	case reflect.TypeFor[[]string]():
		return "a list of strings"
	case reflect.TypeFor[map[string]string]():
		return "an object whose values are strings"
	case reflect.TypeFor[[]json.RawMessage]():
		return "a list"
	}
	return "a string"
}
