// Package limit holds the deadline helpers that sender and receiver share.
package limit

import (
	"fmt"
	"time"
)

// minTTL is less than any call to an agent takes.
const minTTL = 10 * time.Millisecond

// Check refuses a ttl that would end every task at once, as TTL: 90 would. Zero is none.
func Check(ttl time.Duration) error {
	if ttl != 0 && ttl < minTTL {
		return fmt.Errorf("a TTL of %s is under %s; give it a unit, as in 90 * time.Second", ttl, minTTL)
	}
	return nil
}

// Earlier returns the earlier of two deadlines, where zero is none.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
