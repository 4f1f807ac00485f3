package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/console"
	"github.com/useby/useby/internal/core/secret"
	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/internal/input/loopback"
)

// localCaller is the caller's name when no tokens are configured.
const localCaller = "local"

// access authenticates requests. If tokens are configured, a request needs one. If not, it
// must come from a program on this machine.
type access struct {
	// callers maps the hash of each token to its caller's name. Looking up a hash does not
	// leak the token through timing.
	callers map[[sha256.Size]byte]string
	public  []string
	origins *http.CrossOriginProtection
}

// openAccess returns the access that a configuration gives, if that is safe at the address.
func openAccess(ctx context.Context, cfg *config.Config, address string) (*access, error) {
	a, err := newAccess(ctx, cfg.Serve.Tokens, cfg.Serve.Secrets())
	if err != nil {
		return nil, err
	}
	return a, a.checkAddress(address)
}

// newAccess reads each caller's token. tokens maps a caller's name to the name of its
// secret.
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

// checkAddress refuses to listen beyond loopback without tokens, because anyone who can
// call the API can cancel tasks.
func (a *access) checkAddress(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("cannot listen on %q: write HOST:PORT, such as 127.0.0.1:8080", address)
	}
	if !loopback.Is(address) && len(a.callers) == 0 {
		return fmt.Errorf("will not listen on %q with no authentication: set serve.tokens in the configuration, or use a loopback address such as 127.0.0.1", address)
	}
	return nil
}

// middleware passes an authenticated request to next with its caller's name, and rejects
// any other.
func (a *access) middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A push notification carries its task's own token, which the route checks.
		public := slices.Contains(a.public, r.URL.Path) || strings.HasPrefix(r.URL.Path, httpapi.PushPath)
		// The console asks for a token itself, and its calls to the API come through here.
		if public || len(a.callers) > 0 && strings.HasPrefix(r.URL.Path+"/", console.Path) {
			next.ServeHTTP(w, r)
			return
		}
		caller, status, message := a.identify(r)
		if caller == "" {
			httpapi.WriteProblem(w, httpapi.Problem(status, "", message))
			return
		}
		next.ServeHTTP(w, r.WithContext(httpapi.WithCaller(r.Context(), caller)))
	})
}

func (a *access) identify(r *http.Request) (caller string, status int, message string) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch {
	case len(a.callers) > 0 && !strings.EqualFold(scheme, "Bearer"):
		return "", http.StatusUnauthorized, "send a token from serve.tokens, as Authorization: Bearer TOKEN"
	case len(a.callers) > 0:
		return a.callers[sha256.Sum256([]byte(strings.TrimSpace(token)))], http.StatusUnauthorized, "the token is not one of serve.tokens"
	// A web page can reach loopback too, by DNS rebinding or by a cross-origin request.
	case !loopback.Is(r.Host):
		return "", http.StatusForbidden, "without serve.tokens, the Host header must be localhost or a loopback address"
	case a.origins.Check(r) != nil:
		return "", http.StatusForbidden, "requests from web pages are refused"
	}
	return localCaller, 0, ""
}
