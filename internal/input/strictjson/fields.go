package strictjson

import (
	"reflect"
	"strings"
	"sync"
)

// Fields holds a struct's fields by their JSON names.
type Fields struct {
	Names  []string
	ByName map[string]reflect.StructField
}

var fieldsCache sync.Map

// FieldsOf returns the fields of a struct type that have a JSON name.
func FieldsOf(t reflect.Type) Fields {
	if cached, ok := fieldsCache.Load(t); ok {
		return cached.(Fields)
	}
	f := Fields{ByName: map[string]reflect.StructField{}}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			f.Names = append(f.Names, name)
			f.ByName[name] = field
		}
	}
	fieldsCache.Store(t, f)
	return f
}
