package httpapi

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/internal/input/strictjson"
)

// decodeQuery fills the struct that into points to from a query string. It rejects an
// unknown parameter, because ignoring a filter would select more tasks than intended.
func decodeQuery(raw string, into any) error {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return Problem(http.StatusBadRequest, "", "the query is not properly escaped: "+err.Error())
	}
	target := reflect.ValueOf(into).Elem()
	known := strictjson.FieldsOf(target.Type())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		field, ok := known.ByName[name]
		switch {
		case !ok:
			return &task.Invalid{Field: fmt.Sprintf("%.100s", name), Text: "unknown parameter; " + humanize.Hint(name, known.Names)}
		case len(values[name]) > 1:
			return &task.Invalid{Field: name, Text: "is given twice"}
		}
		if err := setParameter(target.FieldByIndex(field.Index), field.Tag, values[name][0]); err != nil {
			return &task.Invalid{Field: name, Text: err.Error()}
		}
	}
	return nil
}

// setParameter applies the same minimum, maximum and enum tags that the OpenAPI document shows.
func setParameter(into reflect.Value, tag reflect.StructTag, text string) error {
	if into.Kind() == reflect.Int {
		minimum, _ := strconv.Atoi(tag.Get("minimum"))
		maximum, _ := strconv.Atoi(tag.Get("maximum"))
		n, err := strconv.Atoi(text)
		if err != nil || n < minimum || n > maximum {
			return fmt.Errorf("must be a whole number from %d to %d", minimum, maximum)
		}
		into.SetInt(int64(n))
		return nil
	}
	if enum := tag.Get("enum"); enum != "" && text != "" {
		if choices := strings.Split(enum, ","); !slices.Contains(choices, text) {
			return fmt.Errorf("unknown value %.100q; %s", text, humanize.Hint(text, choices))
		}
	}
	into.SetString(text)
	return nil
}
