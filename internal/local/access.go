package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/useby/useby/internal/core/secret"
	"github.com/useby/useby/internal/httpapi"
)

// localCaller is who a request comes from when there are no tokens to tell by.
const localCaller = "local"

// access decides who a request comes from: with tokens by its token, and without
// them by its having come from a program on this machine.
type access struct {
	// callers holds each caller's name under its token's hash, which can be looked
	// up without the time taken giving a token away.
	callers map[[sha256.Size]byte]string
	public  []string
	origins *http.CrossOriginProtection
}

// newAccess reads each caller's token, given the name of its secret.
func newAccess(ctx context.Context, tokens map[string]string, secrets secret.Source) (*access, error) {
	a := &access{callers: map[[sha256.Size]byte]string{}, public: httpapi.PublicPaths(), origins: http.NewCrossOriginProtection()}
	for _, caller := range slices.Sorted(maps.Keys(tokens)) {
		token, err := secrets.Secret(ctx, tokens[caller])
		if err != nil {
			return nil, fmt.Errorf("the token of caller %q: %w", caller, err)
		}
		hash := sha256.Sum256([]byte(token))
		if other, taken := a.callers[hash]; taken {
			return nil, fmt.Errorf("callers %q and %q have the same token; give each its own", other, caller)
		}
		a.callers[hash] = caller
	}
	return a, nil
}

// checkAddress refuses to open the API to strangers: whoever it admits can cancel tasks.
func (a *access) checkAddress(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("cannot listen on %q: write HOST:PORT, such as 127.0.0.1:8080", address)
	}
	if !loopback(host) && len(a.callers) == 0 {
		return fmt.Errorf("will not listen on %q with no authentication: set serve.tokens in the configuration, or use a loopback address such as 127.0.0.1", address)
	}
	return nil
}

func loopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

// guard lets a request through to next, with its caller's name, or refuses it.
func (a *access) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A push brings its task's own token.
		if slices.Contains(a.public, r.URL.Path) || strings.HasPrefix(r.URL.Path, httpapi.PushPath) {
			next.ServeHTTP(w, r)
			return
		}
		caller, status, refusal := a.identify(r)
		if caller == "" {
			httpapi.WriteProblem(w, httpapi.Problem(status, "", refusal))
			return
		}
		next.ServeHTTP(w, r.WithContext(httpapi.WithCaller(r.Context(), caller)))
	})
}

func (a *access) identify(r *http.Request) (caller string, status int, refusal string) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch {
	case len(a.callers) > 0 && !strings.EqualFold(scheme, "Bearer"):
		return "", http.StatusUnauthorized, "send a token from serve.tokens, as Authorization: Bearer TOKEN"
	case len(a.callers) > 0:
		return a.callers[sha256.Sum256([]byte(strings.TrimSpace(token)))], http.StatusUnauthorized, "the token is not one of serve.tokens"
	// A web page can reach loopback too: from its own origin, or under a name that it
	// has pointed at this machine.
	case !loopback((&url.URL{Host: r.Host}).Hostname()):
		return "", http.StatusForbidden, "without serve.tokens, the Host header must be localhost or a loopback address"
	case a.origins.Check(r) != nil:
		return "", http.StatusForbidden, "requests from web pages are refused"
	}
	return localCaller, 0, ""
}
