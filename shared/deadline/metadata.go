package deadline

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// fieldsOf returns a copy of the extension's object, which is empty if metadata holds none.
func fieldsOf(metadata map[string]any) map[string]any {
	// Within one process the value can have any Go type, so convert it through JSON.
	var fields map[string]any
	if wire, err := json.Marshal(metadata[URI]); err != nil || json.Unmarshal(wire, &fields) != nil || fields == nil {
		return map[string]any{}
	}
	return fields
}

// withFields returns a copy of metadata with this as the extension's object, unless it is empty.
func withFields(metadata, fields map[string]any) map[string]any {
	copied := make(map[string]any, len(metadata)+1)
	maps.Copy(copied, metadata)
	delete(copied, URI)
	if len(fields) > 0 {
		copied[URI] = fields
	}
	return copied
}

// withExtension is withFields for a message, which also lists the extensions that it uses.
func withExtension(message *a2a.Message, fields map[string]any) *a2a.Message {
	copied := *message
	copied.Metadata = withFields(message.Metadata, fields)
	copied.Extensions = slices.DeleteFunc(slices.Clone(message.Extensions), func(uri string) bool { return uri == URI })
	if len(fields) > 0 {
		copied.Extensions = append(copied.Extensions, URI)
	}
	return &copied
}
