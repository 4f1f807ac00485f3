// Package stream reads the table's stream in the form that Lambda delivers it. It
// stands apart from the store so that a reader links no DynamoDB client.
package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/aws/dynamo/packed"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// Record is one write to the table, or one deletion from it.
type Record struct {
	// Raw is the record as it was delivered.
	Raw json.RawMessage
	// EventID is DynamoDB's id for the record.
	EventID string
	// Sequence is how a reader tells Lambda where to start again.
	Sequence string
	// At is when the table changed, to the second.
	At task.Time
	// Change has no events if the record is no news, or is not about a task.
	Change store.Change
	// Err says why the record could not be read. The fields above then hold as much
	// as could be made out.
	Err error
}

// Decode reads a Lambda event. It fails only if that is not a batch of records: one
// that cannot be read carries its own error, and keeps its place among the others.
func Decode(event []byte) ([]Record, error) {
	var batch struct{ Records []json.RawMessage }
	if err := json.Unmarshal(event, &batch); err != nil || batch.Records == nil {
		return nil, errors.New("the event is not a batch from a DynamoDB stream: it has no list of Records")
	}
	records := make([]Record, len(batch.Records))
	for i, raw := range batch.Records {
		records[i] = decodeRecord(raw)
	}
	return records, nil
}

// wireRecord stands in for aws-lambda-go's type, which rejects a whole batch for
// one odd attribute, and whose accessors panic on an unexpected type.
type wireRecord struct {
	EventID   string `json:"eventID"`
	EventName string `json:"eventName"`
	DynamoDB  struct {
		ApproximateCreationDateTime float64
		SequenceNumber              string
		NewImage, OldImage          map[string]json.RawMessage
	} `json:"dynamodb"`
}

func decodeRecord(raw json.RawMessage) Record {
	// After a field of the wrong type, Unmarshal still fills in the rest.
	var wire wireRecord
	malformed := json.Unmarshal(raw, &wire)
	change, err := wire.change()
	r := Record{Raw: raw, EventID: wire.EventID, Sequence: wire.DynamoDB.SequenceNumber, At: wire.at(), Err: cmp.Or(malformed, err)}
	if r.Err == nil {
		r.Change = change
	}
	return r
}

func (w *wireRecord) at() task.Time {
	return task.Time(w.DynamoDB.ApproximateCreationDateTime * float64(task.Second))
}

func (w *wireRecord) change() (store.Change, error) {
	image, decode := w.DynamoDB.NewImage, store.DecodeChange
	switch w.EventName {
	case "INSERT", "MODIFY":
	case "REMOVE":
		if w.at() <= 0 {
			return store.Change{}, errors.New("the removal has no time")
		}
		image = w.DynamoDB.OldImage
		decode = func(data []byte) (store.Change, error) { return store.DecodeRemoval(data, w.at()) }
	default:
		return store.Change{}, fmt.Errorf("eventName is %q, and not INSERT, MODIFY or REMOVE", w.EventName)
	}
	if len(image) == 0 {
		return store.Change{}, errors.New("the record has no image of its item; the stream's view type must be NEW_AND_OLD_IMAGES")
	}
	attribute, isTask := image[deployment.AttrRecord]
	if !isTask {
		return store.Change{}, nil
	}
	data, err := recordOf(attribute)
	if err != nil {
		return store.Change{}, err
	}
	return decode(data)
}

func recordOf(attribute json.RawMessage) ([]byte, error) {
	var value struct {
		S *string
		B []byte
	}
	switch err := json.Unmarshal(attribute, &value); {
	case err == nil && value.S != nil:
		return []byte(*value.S), nil
	case err == nil && value.B != nil:
		return packed.Unpack(value.B)
	}
	return nil, fmt.Errorf("the item's %s attribute is not a string or binary", deployment.AttrRecord)
}
