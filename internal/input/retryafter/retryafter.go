// Package retryafter parses HTTP's Retry-After header. It must import only the standard
// library, because users compile it as part of shared/client.
package retryafter

import (
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"
)

// maxSeconds prevents an overflow of time.Duration.
const maxSeconds = math.MaxInt32

// Parse returns the wait that a header asks for, as seconds or as an HTTP date. Seconds
// may have a fraction, which some servers send. It returns zero for an invalid value or
// a date in the past. The result can be years, so callers apply their own cap.
func Parse(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); (err == nil || errors.Is(err, strconv.ErrRange)) && seconds > 0 {
		return time.Duration(min(seconds, maxSeconds) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(date.Sub(now), 0)
	}
	return 0
}
