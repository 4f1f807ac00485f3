package notify

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/useby/useby/shared/api"
)

const (
	// Attempts is the maximum number of attempts at a delivery. They take about a day.
	Attempts = 35
	// KeptFor is how long a failed delivery can be replayed. It is SQS's maximum retention.
	KeptFor = 14 * 24 * time.Hour

	// The backoff doubles from minBackoff to maxBackoff.
	minBackoff, maxBackoff = 2 * time.Second, time.Hour
	// maxRetryAfter bounds Retry-After, so that every attempt fits within KeptFor.
	maxRetryAfter = 6 * time.Hour
)

// Undelivered is a delivery that useby has stopped retrying.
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

// backoff returns the wait after a failed attempt, counted from one. Jitter of 10% spreads
// out the retries of deliveries that failed together.
func backoff(attempt int) time.Duration {
	wait := minBackoff
	for ; attempt > 1 && wait < maxBackoff; attempt-- {
		wait = min(2*wait, maxBackoff)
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
	return min(max(wait, 0), maxRetryAfter)
}
