package outbox

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"go.etcd.io/bbolt"

	"github.com/useby/useby/internal/core/notify"
)

// List returns the deliveries that were given up on, oldest first.
func (o *Outbox) List() (all []notify.Undelivered, err error) {
	err = o.db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(failedBucket).ForEach(func(key, value []byte) error {
			all = append(all, read(value).undelivered(key))
			return nil
		})
	})
	return all, err
}

func (d delivery) undelivered(key []byte) notify.Undelivered {
	n, _ := notify.Decode(d.Body)
	return notify.Undelivered{Destination: d.Destination, Notification: n, Error: d.Error, At: timeOf(key)}
}

// Replay gives the chosen deliveries all their attempts again, and returns how many
// there were. One whose destination has left the configuration stays where it is.
func (o *Outbox) Replay(choose func(notify.Undelivered) bool) (int, error) {
	var keys [][]byte
	err := o.db.Update(func(tx *bbolt.Tx) error {
		err := tx.Bucket(failedBucket).ForEach(func(key, value []byte) error {
			d := read(value)
			if o.bells[d.Destination] == nil || !choose(d.undelivered(key)) {
				return nil
			}
			keys = append(keys, bytes.Clone(key))
			return o.queue(tx, delivery{Destination: d.Destination, Body: d.Body}, time.Now())
		})
		if err != nil {
			return err
		}
		return deleteAll(tx.Bucket(failedBucket), keys)
	})
	if err != nil {
		return 0, err
	}
	return len(keys), nil
}

// tidy gives up on what is pending for destinations that have left the configuration,
// and deletes what has been kept long enough.
func (o *Outbox) tidy(ctx context.Context, log *slog.Logger) error {
	return o.db.Update(func(tx *bbolt.Tx) error {
		var gone []string
		cursor := tx.Bucket(pendingBucket).Cursor()
		for id, _ := cursor.First(); id != nil; id, _ = cursor.Next() {
			if o.bells[string(id)] == nil {
				gone = append(gone, string(id))
			}
		}
		for _, destination := range gone {
			n, err := giveUpOn(tx, destination)
			if err != nil {
				return err
			}
			if n > 0 {
				tx.OnCommit(func() {
					log.WarnContext(ctx, "a destination has left the configuration; its deliveries are kept for replay, should it return",
						"destination", notify.Destination{ID: destination}, "deliveries", n)
				})
			}
		}

		var old [][]byte
		cursor = tx.Bucket(failedBucket).Cursor()
		for key, _ := cursor.First(); key != nil && time.Since(timeOf(key)) > notify.KeptFor; key, _ = cursor.Next() {
			old = append(old, bytes.Clone(key))
		}
		return deleteAll(tx.Bucket(failedBucket), old)
	})
}

func giveUpOn(tx *bbolt.Tx, destination string) (n int, err error) {
	err = pending(tx, destination).ForEach(func(_, value []byte) error {
		d := read(value)
		d.Destination, d.Error = destination, "the destination left the configuration"
		n++
		return put(tx.Bucket(failedBucket), d, time.Now())
	})
	if err != nil {
		return 0, err
	}
	return n, tx.Bucket(pendingBucket).DeleteBucket([]byte(destination))
}

// deleteAll takes keys that were gathered first, since deleting under a cursor can
// make it skip one.
func deleteAll(bucket *bbolt.Bucket, keys [][]byte) error {
	for _, key := range keys {
		if err := bucket.Delete(key); err != nil {
			return err
		}
	}
	return nil
}
