// Package deadline is the A2A extension that carries a task's use-by time and its parent, in a
// message and in a context, and an agent's policy in its card. Packages sender and receiver apply it.
package deadline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// URI names the extension, and is its key in metadata.
const URI = "urn:useby:deadline:v1"

// A time outside these years comes from a wrong unit or an unset variable.
const firstYear, lastYear = 2000, 2200

// Read returns the use-by time in the metadata of a message or a task, or the zero time if
// there is none. A malformed or implausible value gives the zero time and an error: report
// it, and continue as if there were no deadline.
func Read(metadata map[string]any) (time.Time, error) {
	value := metadata[URI]
	if value == nil {
		return time.Time{}, nil
	}
	// Within one process the value can have any Go type, so convert it through JSON.
	var fields struct {
		UsefulBy string          `json:"usefulBy"`
		Parent   json.RawMessage `json:"parent"`
	}
	if wire, err := json.Marshal(value); err != nil || json.Unmarshal(wire, &fields) != nil || fields.UsefulBy == "" && fields.Parent == nil {
		return time.Time{}, errors.New(URI + ` is not of the form {"usefulBy": "2030-01-02T15:04:05Z"}`)
	}
	if fields.UsefulBy == "" {
		return time.Time{}, nil
	}
	usefulBy, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(fields.UsefulBy, " ", "T", 1)))
	switch {
	case err != nil:
		return time.Time{}, fmt.Errorf("usefulBy %.40q is not a time in RFC 3339 with a zone", fields.UsefulBy)
	case usefulBy.Year() < firstYear || usefulBy.Year() > lastYear:
		return time.Time{}, fmt.Errorf("usefulBy %.40q is not a plausible time", fields.UsefulBy)
	}
	return usefulBy, nil
}

// Set returns a copy of metadata that holds a use-by time, rounded up to the
// millisecond, or that holds none if the time is zero.
func Set(metadata map[string]any, usefulBy time.Time) map[string]any {
	return withFields(metadata, timeFields(usefulBy))
}

// Stamp returns a copy of a message that carries a use-by time and lists the extension. Any
// parent that it names stays. With the zero time, the copy has nothing of the extension.
func Stamp(message *a2a.Message, usefulBy time.Time) *a2a.Message {
	fields := timeFields(usefulBy)
	if parent := fieldsOf(message.Metadata)[parentField]; parent != nil && fields != nil {
		fields[parentField] = parent
	}
	return withExtension(message, fields)
}

func timeFields(usefulBy time.Time) map[string]any {
	if usefulBy.IsZero() {
		return nil
	}
	return map[string]any{"usefulBy": usefulBy.Add(time.Millisecond - 1).UTC().Format("2006-01-02T15:04:05.000Z")}
}

type contextKey struct{}

// NewContext returns a context whose tasks are of no use after a time: a sender gives
// none of them a later deadline. It replaces any time that ctx had, and does not end the
// context. The zero time frees work that must outlive the task that began it, so it also drops
// the parent.
func NewContext(ctx context.Context, usefulBy time.Time) context.Context {
	if usefulBy.IsZero() {
		ctx = WithoutParent(ctx)
	}
	return context.WithValue(ctx, contextKey{}, usefulBy)
}

// FromContext returns the time that [NewContext] set, if any. A context's own deadline
// is not one, since a caller that stops waiting may still want the result.
func FromContext(ctx context.Context) (usefulBy time.Time, ok bool) {
	usefulBy, _ = ctx.Value(contextKey{}).(time.Time)
	return usefulBy, !usefulBy.IsZero()
}
