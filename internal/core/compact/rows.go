package compact

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/segmentio/encoding/json"
)

// maxRowSize is far more than any row, which is made from an item of at most 400 KB.
const maxRowSize = 1 << 20

var (
	newline = []byte("\n")

	errNotARow = errors.New("a line is not a JSON object")
	errNotHeld = errors.New("the row is not in the merged file")
)

// rowReader reads one file after another, and keeps its buffers between them.
type rowReader struct {
	gzip gzip.Reader
	text *bufio.Reader
}

// each calls use with each line of a file that is not blank, without its newline. It fails if
// the file is damaged, possibly after some calls.
func (r *rowReader) each(file []byte, use func(row []byte) error) error {
	if err := r.gzip.Reset(bytes.NewReader(file)); err != nil {
		return err
	}
	if r.text == nil {
		r.text = bufio.NewReaderSize(nil, maxRowSize)
	}
	r.text.Reset(&r.gzip)
	for {
		line, err := r.text.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(bytes.TrimSpace(line)) > 0 {
			if err := use(bytes.TrimSuffix(line, newline)); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
}

// checkRow accepts a row of any format. It keeps a line that would fail a query out of a large
// file, where it would be hard to remove.
func checkRow(row []byte) error {
	if bytes.TrimSpace(row)[0] != '{' || !json.Valid(row) {
		return errNotARow
	}
	return nil
}

// rowSet holds rows as 128 bits of their SHA-256.
type rowSet map[rowHash]struct{}

type rowHash [16]byte

func hashOf(row []byte) rowHash {
	sum := sha256.Sum256(row)
	return rowHash(sum[:])
}

// add reports whether the row is new.
func (s rowSet) add(row []byte) bool {
	before := len(s)
	s[hashOf(row)] = struct{}{}
	return len(s) > before
}

func (s rowSet) require(row []byte) error {
	if _, ok := s[hashOf(row)]; !ok {
		return errNotHeld
	}
	return nil
}
