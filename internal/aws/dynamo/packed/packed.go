// Package packed gzips and gunzips the long records in the table. It is separate from
// dynamo so that package stream can use it without linking the DynamoDB client.
package packed

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"sync"
)

// maxRecordBytes is larger than any record. It stops a damaged one from filling the
// memory.
const maxRecordBytes = 4 << 20

// Writers are reused because each allocates almost 1 MB.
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
		record, err = io.ReadAll(io.LimitReader(r, maxRecordBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("task record is damaged: %w", err)
	}
	return record, nil
}
