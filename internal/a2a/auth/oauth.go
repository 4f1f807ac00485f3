package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/useby/useby/internal/config"
)

const (
	// tokenTimeout limits a token request, which continues if its caller gives up.
	tokenTimeout = 15 * time.Second
	// defaultTokenLifetime applies to a token that comes with no expiry.
	defaultTokenLifetime = time.Hour
)

// oauth sends a token from the client credentials grant.
type oauth struct {
	settings *config.Auth
	from     Sources
	secret   *storedSecret
	renewals throttle

	mu    sync.Mutex
	token string
	// refreshAt is when to request the next token, a little before this one expires.
	refreshAt, expires time.Time
	// err is why the last token request failed.
	err error
	// refreshing is closed when the token request in flight ends. It is nil if there is none.
	refreshing chan struct{}
}

func (o *oauth) Apply(ctx context.Context, req *http.Request, _ []byte) (string, error) {
	token, err := o.current(ctx)
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	return token, nil
}

func (o *oauth) Renew(ctx context.Context, used string) bool {
	o.mu.Lock()
	if o.token == used {
		o.renewals.do(o.from.Now(), func() { o.refreshAt, o.expires = time.Time{}, time.Time{} })
	}
	o.mu.Unlock()
	token, err := o.current(ctx)
	return err == nil && token != used
}

// current waits for a new token only if the cached one has expired.
func (o *oauth) current(ctx context.Context) (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := o.from.Now()
	if o.refreshing == nil && !now.Before(o.refreshAt) {
		o.refreshing = make(chan struct{})
		go o.refresh(context.WithoutCancel(ctx))
	}
	if now.Before(o.expires) {
		return o.token, nil
	}
	if refreshing := o.refreshing; refreshing != nil {
		o.mu.Unlock()
		select {
		case <-refreshing:
		case <-ctx.Done():
		}
		o.mu.Lock()
		if o.refreshing == refreshing {
			return "", errors.New("the OAuth2 token endpoint did not answer in time: check auth.tokenUrl")
		}
	}
	return o.token, o.err
}

func (o *oauth) refresh(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, tokenTimeout)
	defer stop()
	token, err := o.requestToken(ctx)

	o.mu.Lock()
	defer o.mu.Unlock()
	now := o.from.Now()
	o.err, o.refreshAt = err, now.Add(minRenewalInterval)
	if err == nil {
		lifetime := defaultTokenLifetime
		if !token.Expiry.IsZero() {
			lifetime = time.Until(token.Expiry)
		}
		// The token must still be valid when the request arrives.
		lifetime -= min(lifetime/10, 10*time.Second)
		o.token, o.expires, o.refreshAt = token.AccessToken, now.Add(lifetime), now.Add(lifetime-lifetime/5)
	}
	close(o.refreshing)
	o.refreshing = nil
}

// requestToken gets a token, and retries once if the client secret was rotated.
func (o *oauth) requestToken(ctx context.Context) (*oauth2.Token, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport: o.from.Transport,
		// Following a redirect would leak the client secret.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	for retried := false; ; retried = true {
		clientSecret, err := o.secret.get(ctx)
		if err != nil {
			return nil, err
		}
		client := clientcredentials.Config{
			ClientID: o.settings.ClientID, ClientSecret: clientSecret, TokenURL: o.settings.TokenURL, Scopes: o.settings.Scopes,
			EndpointParams: url.Values{},
		}
		for name, value := range map[string]string{"audience": o.settings.Audience, "resource": o.settings.Resource} {
			if value != "" {
				client.EndpointParams.Set(name, value)
			}
		}
		token, err := client.Token(ctx)
		var rejection *oauth2.RetrieveError
		switch {
		case err == nil && httpguts.ValidHeaderFieldValue(token.AccessToken):
			return token, nil
		case !errors.As(err, &rejection):
			return nil, errors.New("no token came from the OAuth2 token endpoint: check auth.tokenUrl, and that useby can reach it")
		case retried || !o.secret.rotated(ctx, clientSecret):
			return nil, o.explain(rejection)
		}
	}
}

// grantErrors are those of RFC 6749 and RFC 8707. Anything else in a reply may echo the request.
var grantErrors = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
	"invalid_target", "access_denied",
}

func (o *oauth) explain(rejection *oauth2.RetrieveError) error {
	answer := fmt.Sprintf("HTTP %d", rejection.Response.StatusCode)
	if slices.Contains(grantErrors, rejection.ErrorCode) {
		answer = rejection.ErrorCode
	}
	return fmt.Errorf("the OAuth2 token endpoint answered %s: check auth.tokenUrl, clientId, scopes, audience, resource and secret %q", answer, o.secret.name)
}
