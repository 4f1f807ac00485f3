package bolt

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// The closed index finds tasks by outcome and time. A task's entry in the due or the expiry
// index holds its key here, so that it can be removed without decoding the task.

func outcomePrefix(outcome api.Outcome) []byte { return []byte(outcome + "/") }

// closedKey returns a task's key in the closed index, or nil if it has none.
func closedKey(r *task.Record) []byte {
	if !store.Indexed(r.End.Outcome) {
		return nil
	}
	return slices.Concat(outcomePrefix(r.End.Outcome), encodeUint64(r.ClosedAt()), []byte(r.ID))
}

// LatestClosed implements store.Store.
func (s *Store) LatestClosed(ctx context.Context, outcome api.Outcome, since task.Time) iter.Seq2[store.Entry, error] {
	prefix := outcomePrefix(outcome)
	oldest := slices.Concat(prefix, encodeUint64(max(since, 0)))
	return s.entries(ctx, func(tx *bbolt.Tx, last []byte) (keys [][]byte) {
		if last == nil {
			// No time starts with this byte.
			last = []byte{0xff}
		}
		cursor := tx.Bucket(closedBucket).Cursor()
		for key := seekBefore(cursor, slices.Concat(prefix, last)); bytes.Compare(key, oldest) >= 0 && len(keys) < indexPageSize; key, _ = cursor.Prev() {
			keys = append(keys, bytes.Clone(key[len(prefix):]))
		}
		return keys
	})
}

func seekBefore(cursor *bbolt.Cursor, before []byte) (key []byte) {
	if key, _ = cursor.Seek(before); key == nil {
		key, _ = cursor.Last()
	} else {
		key, _ = cursor.Prev()
	}
	return key
}

// timeIndex names the index that holds a task: due while the sweeper has work for it, and then expiry.
func timeIndex(r *task.Record) []byte {
	if r.NeedsSweeper() {
		return dueBucket
	}
	return expiryBucket
}

// index adds a task to the due or the expiry index, and to the closed one if it has a key there.
func index(tx *bbolt.Tx, bucket, key, closedKey []byte) error {
	err := tx.Bucket(bucket).Put(key, closedKey)
	if err != nil || closedKey == nil {
		return err
	}
	return tx.Bucket(closedBucket).Put(closedKey, nil)
}

// unindex undoes index, if the task is there.
func unindex(tx *bbolt.Tx, bucket, key []byte) (err error) {
	if closedKey := tx.Bucket(bucket).Get(key); len(closedKey) > 0 {
		err = tx.Bucket(closedBucket).Delete(closedKey)
	}
	return errors.Join(err, tx.Bucket(bucket).Delete(key))
}

// rebuildClosed builds the closed index again, since the first release does not keep it.
func rebuildClosed(tx *bbolt.Tx) error {
	type entry struct{ bucket, key, closedKey []byte }
	var entries []entry
	err := tx.Bucket(tasksBucket).ForEach(func(id, value []byte) error {
		// A damaged record is reported to whoever reads it, and must not stop the start.
		if r, err := decode(id, value); err == nil && store.Indexed(r.End.Outcome) {
			entries = append(entries, entry{timeIndex(r), indexKey(id, value), closedKey(r)})
		}
		return nil
	})
	if err := errors.Join(err, tx.DeleteBucket(closedBucket)); err != nil {
		return err
	}
	if _, err := tx.CreateBucket(closedBucket); err != nil {
		return err
	}
	// bbolt splits a page only at the commit, so keys in any other order take quadratic time.
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.closedKey, b.closedKey) })
	for _, e := range entries {
		if err := index(tx, e.bucket, e.key, e.closedKey); err != nil {
			return err
		}
	}
	return nil
}
