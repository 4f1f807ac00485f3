// Package auth authenticates useby's requests to an agent. Its errors quote no reply and
// hold no credential, so they may be stored and shown.
package auth

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/net/http/httpguts"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/secret"
)

// Credential is one agent's credential.
type Credential interface {
	// Apply adds the credential to a request that is otherwise complete. used identifies the
	// value that it added, and must be kept secret.
	Apply(ctx context.Context, req *http.Request, body []byte) (used string, err error)
	// Renew records that used was rejected, and reports whether there is a new value to try.
	Renew(ctx context.Context, used string) bool
}

// Sources is where credentials come from.
type Sources struct {
	Secrets *secret.Cache
	AWS     func(context.Context) (aws.Config, error)
	// Transport reaches token endpoints.
	Transport http.RoundTripper
	Now       func() time.Time
}

// New returns the credential that settings describe, or nil if they are nil.
func New(settings *config.Auth, from Sources) Credential {
	if settings == nil {
		return nil
	}
	stored := &storedSecret{name: settings.Secret, cache: from.Secrets, now: from.Now}
	switch settings.Type {
	case config.OAuth2:
		return newOAuth(settings, from, stored)
	case config.SigV4:
		return &sigv4{settings: settings, from: from}
	case config.APIKey:
		return &staticHeader{secret: stored, header: cmp.Or(settings.Header, "X-API-Key")}
	default:
		return &staticHeader{secret: stored, header: "Authorization", prefix: "Bearer "}
	}
}

// staticHeader sends a secret as it is.
type staticHeader struct {
	secret         *storedSecret
	header, prefix string
}

func (f *staticHeader) Apply(ctx context.Context, req *http.Request, _ []byte) (string, error) {
	value, err := f.secret.get(ctx)
	if err != nil {
		return "", err
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return "", fmt.Errorf("secret %q cannot go in a header: it must be one line, holding only the token", f.secret.name)
	}
	req.Header.Set(f.header, f.prefix+value)
	return value, nil
}

func (f *staticHeader) Renew(ctx context.Context, used string) bool {
	return f.secret.rotated(ctx, used)
}

// storedSecret is a secret that may be rotated at any time.
type storedSecret struct {
	name  string
	cache *secret.Cache
	now   func() time.Time
	reads throttle
}

func (s *storedSecret) get(ctx context.Context) (string, error) { return s.cache.Secret(ctx, s.name) }

// rotated reports whether the secret is no longer the rejected value.
func (s *storedSecret) rotated(ctx context.Context, rejected string) bool {
	value, err := s.get(ctx)
	if err == nil && value == rejected {
		s.reads.do(s.now(), func() { s.cache.Invalidate(s.name) })
		value, err = s.get(ctx)
	}
	return err == nil && value != rejected
}

// minRenewalInterval protects the credential's source. A wrong credential is rejected on
// every call, and each rejection would otherwise cause a read.
const minRenewalInterval = 5 * time.Second

type throttle struct {
	// maxInterval, if set, lets the interval double up to it while rejections continue.
	maxInterval time.Duration

	mu       sync.Mutex
	interval time.Duration
	next     time.Time
}

// do runs discard unless it ran recently. Other callers block while it runs, so they all
// get the same new value.
func (t *throttle) do(now time.Time, discard func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Before(t.next) {
		return
	}
	if now.After(t.next.Add(t.interval)) {
		t.interval = 0
	}
	t.interval = max(min(2*t.interval, t.maxInterval), minRenewalInterval)
	t.next = now.Add(t.interval)
	discard()
}
