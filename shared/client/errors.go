package client

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/useby/useby/shared/api"
)

// passing is a failure that another attempt may not meet.
type passing struct {
	error
	retryAfter time.Duration
	// turnedAway says that the request certainly took no effect.
	turnedAway bool
}

func (p passing) Unwrap() error { return p.error }

// silence is a request that got no answer.
type silence struct{ error }

func (s silence) Unwrap() []error { return []error{s.error, api.ErrUnavailable} }

// astray is a 404 that is not useby's, and so says nothing of whether a task exists.
// It is an *api.Problem, but not api.ErrNotFound.
type astray struct{ problem *api.Problem }

func (a astray) Error() string { return a.problem.Error() }

func (a astray) As(target any) bool { return errors.As(a.problem, target) }

func (c *Client) unanswered(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if wrapped, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapped.Err
	}
	err := fmt.Errorf("no answer from %s: %w", c.base, cause)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](cause); untrusted {
		return err
	}
	failed, ok := errors.AsType[*net.OpError](cause)
	return passing{error: silence{err}, turnedAway: ok && failed.Op == "dial"}
}

// problem reads an error reply: useby's own, or that of whatever stands before it.
func (c *Client) problem(status int, answer []byte) error {
	var reply struct {
		api.Problem
		// Message is API Gateway's.
		Message string `json:"message"`
	}
	// Whatever does not decode is described by its status alone.
	_ = json.Unmarshal(answer, &reply)
	p := &reply.Problem
	p.Status, p.Title = status, http.StatusText(status)
	if p.Detail != "" {
		return p
	}

	p.Detail = strings.TrimSpace(fmt.Sprintf("%s answered %d %s", c.base, status, p.Title))
	if reply.Message != "" && !strings.EqualFold(reply.Message, p.Title) && c.tokens == nil {
		// A complaint about a signature goes on to quote the request, session token and
		// all. One about a token may quote it anywhere.
		firstLine, _, _ := strings.Cut(reply.Message, "\n")
		p.Detail += ": " + strings.TrimSuffix(firstLine, ".")
	}
	switch refused := errors.Is(p, api.ErrDenied); {
	case refused && c.tokens != nil:
		p.Detail += "; check that the token is current, and that this API takes tokens and not AWS signatures"
	case refused && c.signer != nil:
		p.Detail += "; check that the AWS credentials are current and allow execute-api:Invoke on this API in " + c.signer.region
	case refused:
		p.Detail += "; the request was not signed and had no token, and an API on a custom domain needs SigV4 turned on"
	case status < http.StatusBadRequest, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		p.Detail += "; check that this is the address of useby's API"
	}
	if status == http.StatusNotFound {
		return astray{p}
	}
	return p
}
