package bolt

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// A task's value is its version, then its time in whichever index holds it, then
// its record. The header lets a write check and unindex the old copy without decoding it.
const headerSize = 2 * uint64Size

func versionOf(value []byte) int64 {
	if len(value) < uint64Size {
		return 0
	}
	return int64(binary.BigEndian.Uint64(value))
}

func decode(id, value []byte) (*task.Record, error) {
	r, err := store.Decode(value[min(headerSize, len(value)):], versionOf(value))
	if err != nil {
		return nil, fmt.Errorf("task %s: %w", id, err)
	}
	return r, nil
}

// Get implements store.Store.
func (s *Store) Get(_ context.Context, id string) (r *task.Record, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		value := tx.Bucket(tasksBucket).Get([]byte(id))
		if value == nil {
			return store.ErrNotFound
		}
		r, err = decode([]byte(id), value)
		return err
	})
	return r, err
}

// Save implements store.Store.
func (s *Store) Save(ctx context.Context, r *task.Record) error { return s.save(ctx, r, false) }

// SaveUnlessPaused implements store.Store.
func (s *Store) SaveUnlessPaused(ctx context.Context, r *task.Record) error {
	return s.save(ctx, r, true)
}

func (s *Store) save(ctx context.Context, r *task.Record, unlessPaused bool) error {
	data, err := store.Encode(r)
	if err != nil {
		return err
	}
	update := s.update
	if r.Open() && !store.HasNewEvents(r) && !store.Urgent(r) {
		update = s.updateRoutine
	}
	var version int64
	err = update(ctx, func(tx *bbolt.Tx) (err error) {
		old := tx.Bucket(tasksBucket).Get([]byte(r.ID))
		if versionOf(old) != r.Version {
			return store.ErrConflict
		}
		if unlessPaused {
			if pause, err := readPause(tx, r.Agent); err != nil {
				return err
			} else if pause.Paused {
				return store.ErrPaused
			}
		}
		version, err = put(tx, r, old, data)
		return err
	})
	if err == nil {
		store.MarkSaved(r, version)
	}
	return err
}

// put replaces a task's old value, which is nil if it has none.
func put(tx *bbolt.Tx, r *task.Record, old, data []byte) (version int64, err error) {
	id, tasks := []byte(r.ID), tx.Bucket(tasksBucket)
	index, other, at := tx.Bucket(dueBucket), tx.Bucket(expiryBucket), store.SweepAt(r)
	if !r.Open() {
		index, other, at = other, index, r.ExpiresAt()
	}
	var oldKey []byte
	if len(old) >= headerSize {
		oldKey = slices.Concat(old[uint64Size:headerSize], id)
	}
	// Skipping an unchanged index entry avoids dirtying its page. The header does not say
	// which index has the old entry, so it is deleted from both.
	if key := slices.Concat(encodeUint64(at), id); !bytes.Equal(key, oldKey) || !hasKey(index, key) {
		if oldKey != nil {
			err = errors.Join(index.Delete(oldKey), other.Delete(oldKey))
		}
		if err := errors.Join(err, index.Put(key, nil)); err != nil {
			return 0, err
		}
	}
	// One sequence for all tasks means that no version is reused, even after a deletion.
	next, err := tasks.NextSequence()
	if err != nil {
		return 0, err
	}
	if err = tasks.Put(id, slices.Concat(encodeUint64(next), encodeUint64(at), data)); err == nil && store.HasNewEvents(r) {
		err = publish(tx, data)
	}
	return int64(next), err
}

// hasKey uses a cursor, because Get cannot tell an empty value from a missing key.
func hasKey(index *bbolt.Bucket, key []byte) bool {
	found, _ := index.Cursor().Seek(key)
	return bytes.Equal(found, key)
}

// Scan implements store.Store.
func (s *Store) Scan(_ context.Context, after string, limit int) (page store.Page, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(tasksBucket).Cursor()
		var last []byte
		for id, value := seekAfter(cursor, []byte(after)); id != nil; id, value = cursor.Next() {
			if len(page.Records)+len(page.Unreadable) == limit {
				page.Next = string(last)
				break
			}
			if r, err := decode(id, value); err != nil {
				page.Unreadable = append(page.Unreadable, err)
			} else {
				page.Records = append(page.Records, r)
			}
			last = id
		}
		return nil
	})
	return page, err
}

func seekAfter(cursor *bbolt.Cursor, after []byte) (key, value []byte) {
	if key, value = cursor.Seek(after); key != nil && bytes.Equal(key, after) {
		return cursor.Next()
	}
	return key, value
}
