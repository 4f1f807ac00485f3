package bolt

import (
	"bytes"
	"context"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/useby/useby/internal/core/store"
)

// Note implements store.Store.
func (s *Store) Note(_ context.Context, name string) (data []byte, version int64, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		value := tx.Bucket(notesBucket).Get([]byte(name))
		if version = versionOf(value); version != 0 {
			data = bytes.Clone(value[uint64Size:])
		}
		return nil
	})
	return data, version, err
}

// SaveNote implements store.Store.
func (s *Store) SaveNote(ctx context.Context, name string, data []byte, version int64) (int64, error) {
	return version + 1, s.update(ctx, func(tx *bbolt.Tx) error {
		notes := tx.Bucket(notesBucket)
		if versionOf(notes.Get([]byte(name))) != version {
			return store.ErrConflict
		}
		return notes.Put([]byte(name), slices.Concat(encodeUint64(version+1), data))
	})
}
