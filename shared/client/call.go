package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/useby/useby/internal/input/retryafter"
	"github.com/useby/useby/shared/internal/lag"
)

const (
	maxAttempts = 4
	minBackoff  = 250 * time.Millisecond
	// A longer Retry-After ends the retries.
	maxRetryAfter = 30 * time.Second
	// attemptTimeout is just past the point at which API Gateway gives up.
	attemptTimeout = 35 * time.Second
	maxReplySize   = 64 << 20
)

// call is one API call, with the state of its retries.
type call struct {
	method, path string
	query        url.Values
	body         any
	// retryBody, if set, replaces body once an attempt may have taken effect.
	retryBody any
	// public says that the route needs no credential.
	public bool

	// status is the last response's status, and attempts counts the attempts so far.
	status, attempts int
	// maybeApplied is true if an earlier attempt may have taken effect.
	maybeApplied bool
}

// send makes a call, with retries, and decodes its reply.
func send[Reply any](ctx context.Context, c *Client, call *call) (reply Reply, err error) {
	for backoff := minBackoff; ; backoff *= 2 {
		call.attempts++
		answer, err := c.attempt(ctx, call)
		if err == nil {
			if err := json.Unmarshal(answer, &reply); err != nil {
				return reply, fmt.Errorf("the reply from %s is not useby's; check the address (%w)", c.base, err)
			}
			return reply, nil
		}
		failure, retryable := errors.AsType[retryableError](err)
		if !retryable {
			return reply, err
		}
		if call.attempts == maxAttempts || failure.retryAfter > maxRetryAfter {
			return reply, failure.error
		}
		call.maybeApplied = call.maybeApplied || !failure.notApplied
		select {
		case <-time.After(max(failure.retryAfter, backoff/2+rand.N(backoff/2))):
		case <-ctx.Done():
			return reply, fmt.Errorf("%w; %w before another attempt", failure.error, ctx.Err())
		}
	}
}

// encode returns the body of the next attempt, or nil if it has none.
func (call *call) encode() ([]byte, error) {
	switch {
	case call.maybeApplied && call.retryBody != nil:
		return json.Marshal(call.retryBody)
	case call.body != nil:
		return json.Marshal(call.body)
	}
	return nil, nil
}

func (c *Client) attempt(ctx context.Context, call *call) ([]byte, error) {
	body, err := call.encode()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, call.method, c.base+call.path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// SigV4 spells a space %20, and not every gateway reads + as one.
	request.URL.RawQuery = strings.ReplaceAll(call.query.Encode(), "+", "%20")
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "useby")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if err := c.authorize(request, call, body); err != nil {
		return nil, err
	}

	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.transportError(ctx, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize))
	if err != nil {
		return nil, c.transportError(ctx, err)
	}

	switch call.status = response.StatusCode; call.status {
	case http.StatusOK, http.StatusCreated, http.StatusAccepted:
		lag.Record(ctx, response.Header)
		return answer, nil
	case http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
		http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return nil, retryableError{
			error:      c.problem(call.status, answer),
			retryAfter: retryafter.Parse(response.Header.Get("Retry-After"), time.Now()),
			notApplied: call.status == http.StatusTooManyRequests,
		}
	}
	return nil, c.problem(call.status, answer)
}

func (c *Client) authorize(request *http.Request, call *call, body []byte) error {
	switch {
	case call.public:
		return nil
	case c.tokens != nil:
		return c.tokens.authorize(request)
	case c.signer != nil:
		return c.signer.sign(request, body)
	}
	return nil
}

// escapeSegment escapes an id or a name as one path segment, so it cannot reach another route.
func escapeSegment(name string) (string, error) {
	if strings.Trim(name, ".") == "" {
		return "", fmt.Errorf("%q names nothing", name)
	}
	return url.PathEscape(name), nil
}
