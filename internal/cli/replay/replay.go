// Package replay resends the items that useby stopped retrying. An item is removed
// only after it has been sent, and receivers recognise duplicate events by their ids.
// So a replay is safe to interrupt or repeat.
package replay

import (
	"context"
	"time"
)

// Kind is the type of a failed item.
type Kind string

// The kinds of item.
const (
	// Batch is stream records that the recorder or the notifier repeatedly failed to process.
	Batch Kind = "batch"
	// Change is one write to a task that the recorder could not read.
	Change Kind = "change"
	// Delivery is a webhook, Slack message or email.
	Delivery Kind = "delivery"
)

// Status is the result of replaying an item.
type Status string

// The statuses.
const (
	// Ready means that this is a preview, and that the item can be sent.
	Ready Status = "ready"
	Sent  Status = "sent"
	// Kept means that the item could not be sent, and is still where it was.
	Kept Status = "kept"
)

// Item is one failed batch, change or delivery.
type Item struct {
	Kind Kind `json:"kind"`
	// Name is the key of a batch or a change, or the id of a delivery's event.
	Name string `json:"name"`
	// To is the recorder, the notifier, the log or a destination's id.
	To string `json:"to"`
	// About describes its contents. Cause and At say why and when it failed.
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
	// Replay reports each item. If apply is set, it first tries to send the item. It
	// continues after an item fails, and returns an error only if it cannot reach the
	// rest.
	Replay(ctx context.Context, apply bool, report func(Item)) error
}
