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

// readsPerTransaction keeps GetAll's transactions short, since one can block the file from growing.
const readsPerTransaction = 100

// GetAll implements store.Store.
func (s *Store) GetAll(ctx context.Context, ids []string) (page store.Page, err error) {
	for batch := range slices.Chunk(ids, readsPerTransaction) {
		err := s.db.View(func(tx *bbolt.Tx) error {
			tasks := tx.Bucket(tasksBucket)
			for _, id := range batch {
				if value := tasks.Get([]byte(id)); value != nil {
					page.Add(decode([]byte(id), value))
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return store.Page{}, err
		}
	}
	return page, nil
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
	at := r.ExpiresAt()
	if r.NeedsSweeper() {
		at = store.SweepAt(r)
	}
	if err := moveInIndexes(tx, r, indexKey(id, old), slices.Concat(encodeUint64(at), id)); err != nil {
		return 0, err
	}
	// One sequence for all tasks means that no version is reused, even after a deletion.
	next, err := tasks.NextSequence()
	if err != nil {
		return 0, err
	}
	if err = tasks.Put(id, slices.Concat(encodeUint64(next), encodeUint64(at), data)); err == nil && store.HasNewEvents(r) {
		err = publish(tx, data)
	}
	return int64(next), errors.Join(err, indexParent(tx, id, []byte(r.Parent.ID())), noteCaughtUp(tx))
}

// indexKey returns the key of a stored task in the due or the expiry index, or nil if it has none.
func indexKey(id, value []byte) []byte {
	if len(value) < headerSize {
		return nil
	}
	return slices.Concat(value[uint64Size:headerSize], id)
}

func moveInIndexes(tx *bbolt.Tx, r *task.Record, oldKey, key []byte) error {
	// Skipping an unchanged entry avoids dirtying its page.
	if r.Open() && bytes.Equal(key, oldKey) && hasKey(tx.Bucket(dueBucket), key) {
		return nil
	}
	// The header does not say which index has the old entry, so it is deleted from both.
	if oldKey != nil {
		if err := errors.Join(unindex(tx, dueBucket, oldKey), unindex(tx, expiryBucket, oldKey)); err != nil {
			return err
		}
	}
	return index(tx, timeIndex(r), key, closedKey(r))
}

// hasKey uses a cursor, because Get cannot tell an empty value from a missing key.
func hasKey(index *bbolt.Bucket, key []byte) bool {
	found, _ := index.Cursor().Seek(key)
	return bytes.Equal(found, key)
}
