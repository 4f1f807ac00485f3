package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/useby/useby/internal/aws/dynamo/stream"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/humanize"
)

// Changes is the Source for the changes that the recorder could not read, such as a
// newer version's writes after a rollback. This process writes their rows itself. If
// it sent them to a recorder that still could not read them, the recorder would store
// them as unreadable again and report success.
type Changes struct {
	Items FailedItems
	Log   eventlog.Bucket
	// Decode reads a file: FromStream on AWS, and store.DecodeChange for useby serve.
	Decode func([]byte) (store.Change, error)
}

// Replay implements Source.
func (c Changes) Replay(ctx context.Context, apply bool, report func(Item)) error {
	return c.Items.replay(ctx, "unreadable", Change, c.open, apply, report)
}

func (c Changes) open(item *Item, content []byte) (sender, error) {
	item.To, item.Cause = "log", "the recorder could not read it"
	change, err := c.Decode(content)
	if err != nil {
		return nil, err
	}
	if item.About = humanize.Count(len(change.Events), "event"); len(change.Events) > 0 {
		item.About, item.At = item.About+" of task "+change.Record.ID, change.Events[0].At
	}
	return func(ctx context.Context) error { return eventlog.Write(ctx, c.Log, []store.Change{change}) }, nil
}

// FromStream reads one record of the table's stream.
func FromStream(record []byte) (store.Change, error) {
	records, err := stream.Decode(fmt.Appendf(nil, `{"Records": [%s]}`, record))
	if err != nil || len(records) != 1 {
		return store.Change{}, errors.New("it is not a record of the table's stream")
	}
	return records[0].Change, records[0].Err
}
