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
	// grantTime bounds getting a token, which outlives the call that began it.
	grantTime = 15 * time.Second
	// assumedLife is the life of a token that came without one.
	assumedLife = time.Hour
)

// oauth sends a token from the client credentials grant.
type oauth struct {
	settings *config.Auth
	from     Sources
	secret   *storedSecret
	renewals throttle

	mu    sync.Mutex
	token string
	// due is when to ask for the next token, a little before this one expires.
	due, expires time.Time
	// err is why the last grant failed.
	err error
	// granting is closed when the grant in flight ends; nil if there is none.
	granting chan struct{}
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
		o.renewals.do(o.from.Now(), func() { o.due, o.expires = time.Time{}, time.Time{} })
	}
	o.mu.Unlock()
	token, err := o.current(ctx)
	return err == nil && token != used
}

// current waits for a grant only if it has no token that still works.
func (o *oauth) current(ctx context.Context) (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := o.from.Now()
	if o.granting == nil && !now.Before(o.due) {
		o.granting = make(chan struct{})
		go o.replace(context.WithoutCancel(ctx))
	}
	if now.Before(o.expires) {
		return o.token, nil
	}
	if granting := o.granting; granting != nil {
		o.mu.Unlock()
		select {
		case <-granting:
		case <-ctx.Done():
		}
		o.mu.Lock()
		if o.granting == granting {
			return "", errors.New("the OAuth2 token endpoint did not answer in time: check auth.tokenUrl")
		}
	}
	return o.token, o.err
}

func (o *oauth) replace(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, grantTime)
	defer stop()
	token, err := o.grant(ctx)

	o.mu.Lock()
	defer o.mu.Unlock()
	now := o.from.Now()
	o.err, o.due = err, now.Add(rest)
	if err == nil {
		life := assumedLife
		if !token.Expiry.IsZero() {
			life = time.Until(token.Expiry)
		}
		// It must still be good when the request arrives.
		life -= min(life/10, 10*time.Second)
		o.token, o.expires, o.due = token.AccessToken, now.Add(life), now.Add(life-life/5)
	}
	close(o.granting)
	o.granting = nil
}

// grant gets a token, following a rotation of the client's secret.
func (o *oauth) grant(ctx context.Context) (*oauth2.Token, error) {
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport: o.from.Transport,
		// A redirect would be sent the client's secret.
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
		var refusal *oauth2.RetrieveError
		switch {
		case err == nil && httpguts.ValidHeaderFieldValue(token.AccessToken):
			return token, nil
		case !errors.As(err, &refusal):
			return nil, errors.New("no token came from the OAuth2 token endpoint: check auth.tokenUrl, and that useby can reach it")
		case retried || !o.secret.rotated(ctx, clientSecret):
			return nil, o.explain(refusal)
		}
	}
}

// grantErrors are those of RFC 6749 and RFC 8707. Anything else in a reply may echo the request.
var grantErrors = []string{
	"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope",
	"invalid_target", "access_denied",
}

func (o *oauth) explain(refusal *oauth2.RetrieveError) error {
	answer := fmt.Sprintf("HTTP %d", refusal.Response.StatusCode)
	if slices.Contains(grantErrors, refusal.ErrorCode) {
		answer = refusal.ErrorCode
	}
	return fmt.Errorf("the OAuth2 token endpoint answered %s: check auth.tokenUrl, clientId, scopes, audience, resource and secret %q", answer, o.secret.name)
}
