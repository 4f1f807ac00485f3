package notify

import (
	"bytes"
	"crypto/sha256"
	"slices"
)

// These keep recentEvents to 8 KB as JSON, because DynamoDB bills each write by its size. One
// event in 280 billion is mistaken for another.
const maxRecentEvents, fingerprintSize = 1000, 6

// recentEvents holds the fingerprints of events' ids, oldest first. It recognises an event that
// comes again because its process died, or never heard that the agenda was saved.
type recentEvents []byte

func fingerprint(eventID string) []byte {
	sum := sha256.Sum256([]byte(eventID))
	return sum[:fingerprintSize]
}

func (r recentEvents) has(eventID string) bool {
	want := fingerprint(eventID)
	for known := range slices.Chunk(r, fingerprintSize) {
		if bytes.Equal(known, want) {
			return true
		}
	}
	return false
}

func (r *recentEvents) add(eventID string) {
	all := append(*r, fingerprint(eventID)...)
	*r = all[max(len(all)-maxRecentEvents*fingerprintSize, 0):]
}
