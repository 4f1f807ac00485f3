package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/refresh"
)

// defaultTokenLifetime applies to a token that comes with no expiry.
const defaultTokenLifetime = time.Hour

// oauth sends a token from the client credentials grant.
type oauth struct {
	settings *config.Auth
	from     Sources
	secret   *storedSecret
	token    refresh.Value[string]
	renewals throttle
}

func newOAuth(settings *config.Auth, from Sources, secret *storedSecret) *oauth {
	// Issuers rate-limit tokens, and some charge for them.
	o := &oauth{settings: settings, from: from, secret: secret, renewals: throttle{maxInterval: 5 * time.Minute}}
	o.token = refresh.Value[string]{Fetch: o.fetch, Timeout: tokenTimeout, Now: from.Now}
	return o
}

func (o *oauth) Apply(ctx context.Context, req *http.Request, _ []byte) (string, error) {
	token, err := o.token.Get(ctx)
	if errors.Is(err, refresh.ErrPending) {
		return "", errors.New("the OAuth2 token endpoint did not answer in time: check auth.tokenUrl")
	} else if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	return token, nil
}

func (o *oauth) Renew(ctx context.Context, used string) bool {
	if o.token.Last() == used {
		o.renewals.do(o.from.Now(), o.token.Expire)
	}
	token, err := o.token.Get(ctx)
	return err == nil && token != used
}

func (o *oauth) fetch(ctx context.Context, began time.Time) refresh.Result[string] {
	token, err := o.requestToken(ctx)
	if err != nil {
		return refused[string](err, o.from.Now())
	}
	lifetime := defaultTokenLifetime
	if !token.Expiry.IsZero() {
		lifetime = time.Until(token.Expiry)
	}
	return issued(token.AccessToken, began, lifetime)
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
