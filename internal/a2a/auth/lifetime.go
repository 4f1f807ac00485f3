package auth

import (
	"time"

	"github.com/useby/useby/internal/core/refresh"
)

// tokenTimeout limits a request for a token or a role's keys, which continues if its caller
// gives up.
const tokenTimeout = 15 * time.Second

// issued schedules a credential's replacement a little before it expires, so that no call
// has to wait for it.
func issued[T any](credential T, at time.Time, lifetime time.Duration) refresh.Result[T] {
	// It must still be valid when the request arrives.
	lifetime -= min(lifetime/10, 10*time.Second)
	return refresh.Result[T]{Value: credential, RefreshAt: at.Add(lifetime - lifetime/5), ExpiresAt: at.Add(lifetime)}
}

// refused spares an issuer that has just failed.
func refused[T any](err error, at time.Time) refresh.Result[T] {
	return refresh.Result[T]{Err: err, RefreshAt: at.Add(minRenewalInterval)}
}
