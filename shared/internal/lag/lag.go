// Package lag measures how far this machine's clock is behind useby's. A deadline
// worked out on a slow clock would be enforced early.
package lag

import (
	"context"
	"net/http"
	"time"
)

type contextKey struct{}

// Measure returns a context whose calls to useby record the largest lag in *behind. The
// calls must not be concurrent.
func Measure(ctx context.Context, behind *time.Duration) context.Context {
	return context.WithValue(ctx, contextKey{}, behind)
}

// Record measures the lag from a response that has just arrived. Its Date was rounded down
// and written earlier, so a correct clock never appears to be behind.
func Record(ctx context.Context, reply http.Header) {
	behind, measuring := ctx.Value(contextKey{}).(*time.Duration)
	if !measuring {
		return
	}
	if date, err := http.ParseTime(reply.Get("Date")); err == nil {
		*behind = max(*behind, time.Until(date))
	}
}
