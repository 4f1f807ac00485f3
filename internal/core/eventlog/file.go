package eventlog

import "time"

// MergedPrefix starts the name of a file that the compactor wrote. The recorder's names start
// with a digit.
const MergedPrefix = "merged-"

// File is an entry in a listing of the logs.
type File struct {
	// Key is slash-separated.
	Key      string
	Size     int64
	Modified time.Time
}
