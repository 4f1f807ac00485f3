package strictjson

import (
	"reflect"
	"strings"
	"sync"
)

// Fields is a struct's fields under their JSON names.
type Fields struct {
	Names  []string
	ByName map[string]reflect.StructField
}

var knownFields sync.Map

// FieldsOf returns the fields of a struct type that have a JSON name.
func FieldsOf(t reflect.Type) Fields {
	if cached, ok := knownFields.Load(t); ok {
		return cached.(Fields)
	}
	f := Fields{ByName: map[string]reflect.StructField{}}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			f.Names = append(f.Names, name)
			f.ByName[name] = field
		}
	}
	knownFields.Store(t, f)
	return f
}
