package task

import (
	"encoding/json"
	"errors"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/useby/useby/shared/api"
)

// Format is the version of the stored record.
const Format = 1

// ErrNewerFormat means that a later release of useby wrote the record.
var ErrNewerFormat = errors.New("written by a newer useby; upgrade to read it")

// document is a record with what only its stored form needs.
type document struct {
	Format int `json:"v"`
	*Record
	// Armed says that an alarm was set for the present due time.
	Armed bool `json:"armed,omitempty"`
	// News counts the events that this write added, so that a reader of the
	// stream needs no earlier copy to find them.
	News int `json:"news,omitempty"`
}

// Encode returns the record's stored form, which is JSON.
func (r *Record) Encode() ([]byte, error) {
	return json.Marshal(document{Format: Format, Record: r, Armed: r.Armed(), News: r.Seq - r.stored})
}

// HasNews reports whether saving the record will add events.
func (r *Record) HasNews() bool { return r.Seq > r.stored }

// Stored is how a store says that it holds the record as it is, at this version.
func (r *Record) Stored(version int64) {
	r.Version, r.stored = version, r.Seq
}

// Decode reads a record that a store holds at the given version.
func Decode(data []byte, version int64) (*Record, error) {
	doc, err := decode(data)
	if err != nil {
		return nil, err
	}
	doc.Stored(version)
	return doc.Record, nil
}

func decode(data []byte) (document, error) {
	doc := document{Record: new(Record)}
	// With the standard decoder, reading records is the largest cost of a sweep.
	err := fastjson.Unmarshal(data, &doc)
	switch {
	case doc.Format > Format:
		return doc, fmt.Errorf("task record has format %d: %w", doc.Format, ErrNewerFormat)
	case err != nil:
		return doc, fmt.Errorf("task record is damaged: %w", err)
	case doc.Format < 1 || doc.TaskID == "" || len(doc.Events) == 0 || doc.News < 0 || doc.News > len(doc.Events):
		return doc, errors.New("task record is damaged: its format, task id or events are missing")
	}
	for _, c := range doc.Terms.Clocks {
		if c.Rung < 0 || c.Rung >= len(c.Then) {
			return doc, fmt.Errorf("task record is damaged: clock %q has no step %d", c.Name, c.Rung)
		}
	}
	doc.ID = ID(doc.Agent, doc.Tenant, doc.TaskID)
	doc.reassess()
	if doc.Armed {
		doc.Alarm = doc.Due
	}
	return doc, nil
}

// Change is one write to a record, as a store's stream carries it.
type Change struct {
	// Record is the task just after the write.
	Record *Record
	// Events holds the events that the write added, which may be none.
	Events []api.Event
}

// DecodeChange reads the copy of a record that a write put on the stream.
func DecodeChange(data []byte) (Change, error) {
	doc, err := decode(data)
	if err != nil {
		return Change{}, err
	}
	return Change{Record: doc.Record, Events: doc.latestEvents(doc.News)}, nil
}

// DecodeRemoval reads the last copy of a record that was deleted at the given
// time. Deleting a closed task is no news; an open one is closed as purged.
func DecodeRemoval(data []byte, at Time) (Change, error) {
	r, err := Decode(data, 0)
	if err != nil {
		return Change{}, err
	}
	if r.Open() {
		r.purge(at)
	}
	return Change{Record: r, Events: r.latestEvents(r.Seq - r.stored)}, nil
}
