package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/useby/useby/internal/core/notify"
	"github.com/useby/useby/internal/local/outbox"
)

// Undelivered is where deliveries are kept once they are given up on, as in queues.Queues.
type Undelivered interface {
	List(context.Context) ([]notify.Undelivered, error)
	Replay(ctx context.Context, choose func(notify.Undelivered) bool) (int, error)
}

// Deliveries is the Source of webhooks, Slack messages and email. To send one is to
// queue it with all its attempts, so one that fails again comes back here.
type Deliveries struct{ Undelivered }

// deliveryKey tells a delivery from a later failure of the same one.
type deliveryKey struct {
	destination, event string
	at                 int64
}

func keyOf(u notify.Undelivered) deliveryKey {
	return deliveryKey{u.Destination, u.Notification.ID, u.At.UnixMilli()}
}

// Replay implements Source.
func (d Deliveries) Replay(ctx context.Context, apply bool, report func(Item)) error {
	all, err := d.List(ctx)
	if err != nil {
		return fmt.Errorf("listing the failed deliveries: %w", err)
	}
	var sent map[deliveryKey]bool
	if apply && slices.ContainsFunc(all, readable) {
		sent, err = d.send(ctx, all)
	}
	for _, u := range all {
		item := Item{Kind: Delivery, Name: u.Notification.ID, To: u.Destination, Cause: u.Error, At: u.At.UTC(), Status: Ready}
		if !readable(u) {
			report(item.kept(errors.New("it is not one of useby's events for a destination")))
			continue
		}
		if item.About = fmt.Sprintf("%s, task %s", u.Notification.Type, u.Notification.Task.ID); sent[keyOf(u)] {
			item.Status = Sent
		} else if apply {
			item = item.kept(cmp.Or(err, errors.New("its destination has left the configuration, or another replay has it in hand")))
		}
		report(item)
	}
	return err
}

func readable(u notify.Undelivered) bool { return u.Destination != "" && u.Notification.ID != "" }

// send queues the listed deliveries, and returns those that it is sure of.
func (d Deliveries) send(ctx context.Context, listed []notify.Undelivered) (map[deliveryKey]bool, error) {
	// What fails again meanwhile is not listed, and so is not sent round and round.
	wanted, chosen, count := map[deliveryKey]bool{}, map[deliveryKey]bool{}, 0
	for _, u := range listed {
		wanted[keyOf(u)] = readable(u)
	}
	sent, err := d.Undelivered.Replay(ctx, func(u notify.Undelivered) bool {
		if wanted[keyOf(u)] {
			chosen[keyOf(u)] = true
			count++
		}
		return wanted[keyOf(u)]
	})
	if sent == count {
		return chosen, err
	}
	left, unlisted := d.List(ctx)
	if unlisted != nil {
		return nil, cmp.Or(err, unlisted)
	}
	for _, u := range left {
		delete(chosen, keyOf(u))
	}
	return chosen, err
}

// Outbox is the Undelivered of useby serve.
type Outbox struct{ *outbox.Outbox }

// List implements Undelivered.
func (o Outbox) List(context.Context) ([]notify.Undelivered, error) { return o.Outbox.List() }

// Replay implements Undelivered.
func (o Outbox) Replay(_ context.Context, choose func(notify.Undelivered) bool) (int, error) {
	return o.Outbox.Replay(choose)
}
