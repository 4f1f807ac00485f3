// Package bolt keeps tasks in one local file, for useby serve.
package bolt

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/useby/useby/internal/core/store"
)

// fileFormat is the version of the file's layout. Each record has its own as well.
const fileFormat = 1

// The file's buckets.
var (
	metaBucket     = []byte("meta")
	tasksBucket    = []byte("tasks")    // id: version, index time, record
	dueBucket      = []byte("due")      // sweep time and id, of open or cascading tasks: the key in closed, if any
	expiryBucket   = []byte("expiry")   // expiry time and id, of the other tasks: the key in closed, if any
	closedBucket   = []byte("closed")   // outcome, time of closing and id
	childrenBucket = []byte("children") // parent's id and id
	parentsBucket  = []byte("parents")  // id: parent's id
	pausesBucket   = []byte("pauses")   // agent: pause
	notesBucket    = []byte("notes")    // name: version, note
	streamBucket   = []byte("stream")   // position: a record whose write added events
	readersBucket  = []byte("readers")  // name: the last position that it processed

	formatKey = []byte("format")
)

// Store is a store.Store in a bbolt file, which one process can have open at a time.
type Store struct {
	db *bbolt.DB
	*writer
}

// Open opens the file at path, and creates it if it does not exist.
func Open(path string) (*Store, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another useby; stop that one, or give this one its own data folder", path)
	} else if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	if err := db.Update(initBuckets); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), db.Close())
	}
	return &Store{db: db, writer: startWriter(db)}, nil
}

func initBuckets(tx *bbolt.Tx) error {
	meta, err := tx.CreateBucketIfNotExists(metaBucket)
	if err != nil {
		return err
	}
	if found, _ := strconv.Atoi(string(meta.Get(formatKey))); found > fileFormat {
		return fmt.Errorf("it has format %d: %w", found, store.ErrNewerFormat)
	}
	for _, name := range [][]byte{
		tasksBucket, dueBucket, expiryBucket, closedBucket, childrenBucket, parentsBucket, pausesBucket, notesBucket, streamBucket, readersBucket,
	} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	return errors.Join(meta.Put(formatKey, []byte(strconv.Itoa(fileFormat))), catchUp(tx))
}

// catchUp does what the first release leaves undone, if it has written to the file.
func catchUp(tx *bbolt.Tx) error {
	if tx.Bucket(metaBucket).Sequence() == tx.Bucket(tasksBucket).Sequence() {
		return nil
	}
	return errors.Join(rebuildClosed(tx), noteStoppedParents(tx), noteCaughtUp(tx))
}

// noteCaughtUp records that catchUp has nothing to do for any write so far.
func noteCaughtUp(tx *bbolt.Tx) error {
	return tx.Bucket(metaBucket).SetSequence(tx.Bucket(tasksBucket).Sequence())
}

// Close finishes the write in progress and closes the file.
func (s *Store) Close() error {
	s.stop()
	return s.db.Close()
}

// encodeUint64 is big-endian, so that keys sort in numeric order.
func encodeUint64[N ~int64 | ~uint64](n N) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(n))
}

const uint64Size = 8
