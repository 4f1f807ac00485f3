// Package stream decodes the table's stream as Lambda delivers it. It is separate from
// dynamo so that the recorder and the notifier do not link the DynamoDB client.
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
	// Sequence is the record's position. A handler returns it to make Lambda restart
	// there.
	Sequence string
	// At is when the table changed, to the second.
	At task.Time
	// Change has no events if the write added none, or if the item is not a task.
	Change store.Change
	// Err says why the record could not be read. The fields above then hold whatever could
	// be decoded.
	Err error
}

// Decode reads a Lambda event. It fails only if the event is not a batch of records. An
// unreadable record keeps its position in the result, with Err set.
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

// wireRecord replaces aws-lambda-go's type, which rejects a whole batch for one malformed
// attribute, and whose accessors panic on an unexpected type.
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
	decodeErr := json.Unmarshal(raw, &wire)
	change, err := wire.change()
	r := Record{Raw: raw, EventID: wire.EventID, Sequence: wire.DynamoDB.SequenceNumber, At: wire.at(), Err: cmp.Or(decodeErr, err)}
	if r.Err == nil {
		r.Change = change
	}
	return r
}

func (w *wireRecord) at() task.Time {
	return task.Time(w.DynamoDB.ApproximateCreationDateTime * float64(task.Second))
}

func (w *wireRecord) change() (store.Change, error) {
	switch w.EventName {
	case "INSERT", "MODIFY":
		return decodeImage(w.DynamoDB.NewImage, store.DecodeChange)
	case "REMOVE":
		if w.at() <= 0 {
			return store.Change{}, errors.New("the removal has no time")
		}
		return decodeImage(w.DynamoDB.OldImage, func(data []byte) (store.Change, error) { return store.DecodeRemoval(data, w.at()) })
	}
	return store.Change{}, fmt.Errorf("eventName is %q, and not INSERT, MODIFY or REMOVE", w.EventName)
}

func decodeImage(image map[string]json.RawMessage, decode func([]byte) (store.Change, error)) (store.Change, error) {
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
