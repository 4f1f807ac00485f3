package notify

import (
	"math/rand/v2"
	"time"

	"github.com/useby/useby/shared/api"
)

const (
	// MaxAttempts is the maximum number of attempts at a delivery. They take about a day.
	MaxAttempts = 35
	// Retention is how long a failed delivery can be replayed. It is SQS's maximum retention.
	Retention = 14 * 24 * time.Hour

	// The backoff doubles from minBackoff to maxBackoff.
	minBackoff, maxBackoff = 2 * time.Second, time.Hour
	// maxRetryAfter caps Retry-After, so that every attempt happens before SQS drops the message.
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
