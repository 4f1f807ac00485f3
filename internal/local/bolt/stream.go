package bolt

import (
	"bytes"
	"context"
	"encoding/binary"

	"go.etcd.io/bbolt"
)

// streamPage is the most records that a reader is handed at once.
const streamPage = 5000

// publish puts a record on the stream, in the transaction that saves it.
func publish(tx *bbolt.Tx, record []byte) error {
	stream := tx.Bucket(streamBucket)
	stream.FillPercent = 1 // It only ever grows at its end.
	position, err := stream.NextSequence()
	if err != nil {
		return err
	}
	return stream.Put(number(position), record)
}

// Reader is one consumer's place in the stream of writes that added events. A
// write stays on the stream until every reader the file has ever had is done with it.
type Reader struct {
	store *Store
	name  []byte
}

// Reader returns the reader of that name. A new one starts at the oldest write
// still kept, so make every reader before draining any.
func (s *Store) Reader(ctx context.Context, name string) (*Reader, error) {
	r := &Reader{store: s, name: []byte(name)}
	return r, s.update(ctx, func(tx *bbolt.Tx) error {
		if readers := tx.Bucket(readersBucket); readers.Get(r.name) == nil {
			return readers.Put(r.name, number(int64(0)))
		}
		return nil
	})
}

// Drain hands handle the encoded records that it has yet to finish with, in order,
// until there are none. After an error or a crash the same records come again.
func (r *Reader) Drain(ctx context.Context, handle func(records [][]byte) error) error {
	for {
		records, last, err := r.read()
		if err != nil || len(records) == 0 {
			return err
		}
		if err := handle(records); err != nil {
			return err
		}
		err = r.store.update(ctx, func(tx *bbolt.Tx) error { return r.advance(tx, last) })
		if err != nil || len(records) < streamPage {
			return err
		}
	}
}

// Backlog counts the records that the reader has yet to finish with.
func (r *Reader) Backlog() (n int, err error) {
	err = r.store.db.View(func(tx *bbolt.Tx) error {
		n = int(tx.Bucket(streamBucket).Sequence() - binary.BigEndian.Uint64(tx.Bucket(readersBucket).Get(r.name)))
		return nil
	})
	return n, err
}

func (r *Reader) read() (records [][]byte, last []byte, err error) {
	err = r.store.db.View(func(tx *bbolt.Tx) error {
		cursor := tx.Bucket(streamBucket).Cursor()
		key, value := seekAfter(cursor, tx.Bucket(readersBucket).Get(r.name))
		for ; key != nil && len(records) < streamPage; key, value = cursor.Next() {
			records, last = append(records, bytes.Clone(value)), append(last[:0], key...)
		}
		return nil
	})
	return records, last, err
}

func (r *Reader) advance(tx *bbolt.Tx, position []byte) error {
	readers := tx.Bucket(readersBucket)
	if err := readers.Put(r.name, position); err != nil {
		return err
	}
	slowest := position
	for cursor, name, at := first(readers); name != nil; name, at = cursor.Next() {
		if bytes.Compare(at, slowest) < 0 {
			slowest = at
		}
	}
	// Deleting under a cursor can make it skip a key, so the keys are gathered first.
	var done [][]byte
	stream := tx.Bucket(streamBucket)
	for cursor, key, _ := first(stream); key != nil && bytes.Compare(key, slowest) <= 0; key, _ = cursor.Next() {
		done = append(done, bytes.Clone(key))
	}
	for _, key := range done {
		if err := stream.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

func first(b *bbolt.Bucket) (cursor *bbolt.Cursor, key, value []byte) {
	cursor = b.Cursor()
	key, value = cursor.First()
	return cursor, key, value
}
