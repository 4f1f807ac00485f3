package notify

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/useby/useby/shared/api"
)

const (
	// Attempts is how often a delivery is tried, which takes about a day.
	Attempts = 35
	// KeptFor is how long a delivery can be replayed once it was given up on. It is
	// the longest that SQS keeps a message.
	KeptFor = 14 * 24 * time.Hour

	// The wait between attempts doubles from the first to the longest.
	firstWait, longestWait = 2 * time.Second, time.Hour
	// longestAsked bounds Retry-After, so that every attempt fits within KeptFor.
	longestAsked = 6 * time.Hour
)

// Undelivered is a delivery that was given up on.
type Undelivered struct {
	// Destination is the ID of where it was going.
	Destination string
	// Notification is zero if it could not be read.
	Notification api.Notification
	// Error is why the last attempt failed.
	Error string
	// At is when useby gave up.
	At time.Time
}

// backoff returns the wait after a failed attempt, counted from one. It is jittered by
// a tenth, so that what failed together does not all come back together.
func backoff(attempt int) time.Duration {
	wait := firstWait
	for ; attempt > 1 && wait < longestWait; attempt-- {
		wait = min(2*wait, longestWait)
	}
	return wait - wait/10 + rand.N(wait/5)
}

// retryAfter returns the wait that a Retry-After header asks for, or zero.
func retryAfter(header string, now time.Time) time.Duration {
	// A number that is out of range comes back as the nearest that is not.
	seconds, _ := strconv.ParseUint(header, 10, 32)
	wait := time.Duration(seconds) * time.Second
	if at, err := http.ParseTime(header); err == nil {
		wait = at.Sub(now)
	}
	return min(max(wait, 0), longestAsked)
}
