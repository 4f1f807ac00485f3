// Package replay sends again what useby gave up on. An item leaves the place that
// kept it only once it has been handed on, and whoever gets one twice knows its
// events by their ids. So a replay can be cut short or repeated at any point.
package replay

import (
	"context"
	"time"
)

// Kind says what was given up on.
type Kind string

// The kinds of item.
const (
	// Batch is records of the table's stream that the recorder or the notifier kept failing on.
	Batch Kind = "batch"
	// Change is one write to a task that the recorder could not read.
	Change Kind = "change"
	// Delivery is a webhook, Slack message or email.
	Delivery Kind = "delivery"
)

// Status is where an item stands.
type Status string

// The statuses.
const (
	// Ready means that the item would be sent, were this not a preview.
	Ready Status = "ready"
	Sent  Status = "sent"
	// Kept means that the item could not be sent, and is still where it was.
	Kept Status = "kept"
)

// Item is one thing that was given up on.
type Item struct {
	Kind Kind `json:"kind"`
	// Name is the key of a batch or a change, or the id of a delivery's event.
	Name string `json:"name"`
	// To is the recorder, the notifier, the log or a destination's id.
	To string `json:"to"`
	// About says what it holds, Cause why it was given up on, and At when.
	About  string    `json:"about,omitempty"`
	Cause  string    `json:"cause,omitempty"`
	At     time.Time `json:"at,omitzero"`
	Status Status    `json:"status"`
	// Problem is why it is kept.
	Problem string `json:"problem,omitempty"`
}

func (i Item) kept(why error) Item {
	i.Status, i.Problem = Kept, why.Error()
	return i
}

// Source is a place where one kind of item is kept.
type Source interface {
	// Replay reports each item, having first tried to send it if apply is set. One
	// item's failure stops no other; the error is for one that hides the rest.
	Replay(ctx context.Context, apply bool, report func(Item)) error
}
