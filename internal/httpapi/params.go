package httpapi

import (
	"errors"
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
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// DecodeQuery fills the struct that into points to from a query string. It rejects an
// unknown parameter, because ignoring a filter would select more tasks than intended.
func DecodeQuery(raw string, into any) error {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return Problem(http.StatusBadRequest, "", "the query is not properly escaped: "+err.Error())
	}
	target := reflect.ValueOf(into).Elem()
	known := strictjson.FieldsOf(target.Type())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		field, ok := known.ByName[name]
		if !ok {
			return &task.Invalid{Field: fmt.Sprintf("%.100s", name), Text: "unknown parameter; " + humanize.Hint(name, known.Names)}
		}
		if err := setParameter(target.FieldByIndex(field.Index), field.Tag, values[name]); err != nil {
			return &task.Invalid{Field: name, Text: err.Error()}
		}
	}
	return nil
}

// setParameter applies the same limits and enum tags that the OpenAPI document shows.
// It refuses a value that would leave a filter unset.
func setParameter(into reflect.Value, tag reflect.StructTag, values []string) (err error) {
	text := values[0]
	if len(values) > 1 && into.Type() != reflect.TypeFor[api.LabelFilter]() {
		return errors.New("is given twice")
	}
	switch target := into.Addr().Interface().(type) {
	case *api.LabelFilter:
		*target = api.Labeled(values...)
		if i := slices.IndexFunc(values, func(pair string) bool { return strings.LastIndex(pair, "=") < 1 }); i >= 0 {
			return fmt.Errorf("%.100q is not KEY=VALUE", values[i])
		}
	case *bool:
		if *target = text == "true"; !*target {
			return errors.New("can only be true; leave it out to select the other tasks too")
		}
	case *policy.Duration:
		*target, err = policy.ParseDuration(text)
	case *int:
		minimum, _ := strconv.Atoi(tag.Get("minimum"))
		maximum, _ := strconv.Atoi(tag.Get("maximum"))
		if *target, err = strconv.Atoi(text); err != nil || *target < minimum || *target > maximum {
			return fmt.Errorf("must be a whole number from %d to %d", minimum, maximum)
		}
	default:
		if text == "" && tag.Get("minLength") != "" {
			return errors.New("is empty; give it a value, or leave it out")
		}
		if choices := strings.Split(tag.Get("enum"), ","); choices[0] != "" && text != "" && !slices.Contains(choices, text) {
			return fmt.Errorf("unknown value %.100q; %s", text, humanize.Hint(text, choices))
		}
		into.SetString(text)
	}
	return err
}
