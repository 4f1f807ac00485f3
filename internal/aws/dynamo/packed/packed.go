// Package packed is the gzipped form in which the table holds a long record.
package packed

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"sync"
)

// largest is beyond any record, and stops a damaged one from filling the memory.
const largest = 4 << 20

// A gzip writer takes most of a megabyte to make.
var writers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Pack compresses a record.
func Pack(record []byte) []byte {
	var out bytes.Buffer
	w := writers.Get().(*gzip.Writer)
	defer writers.Put(w)
	w.Reset(&out)
	// Writing to memory cannot fail.
	_, _ = w.Write(record)
	_ = w.Close()
	return out.Bytes()
}

// Unpack returns the record that Pack was given.
func Unpack(data []byte) (record []byte, err error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		record, err = io.ReadAll(io.LimitReader(r, largest))
	}
	if err != nil {
		return nil, fmt.Errorf("task record is damaged: %w", err)
	}
	return record, nil
}
