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

// retryableError is a failure that may not happen on a retry.
type retryableError struct {
	error
	retryAfter time.Duration
	// notApplied is true if the request certainly had no effect.
	notApplied bool
}

func (p retryableError) Unwrap() error { return p.error }

// noResponseError is a request that got no response.
type noResponseError struct{ error }

func (s noResponseError) Unwrap() []error { return []error{s.error, api.ErrUnavailable} }

// foreign404 is a 404 from something other than useby, so the task may still exist. It is
// an *api.Problem, but not api.ErrNotFound.
type foreign404 struct{ problem *api.Problem }

func (a foreign404) Error() string { return a.problem.Error() }

func (a foreign404) As(target any) bool { return errors.As(a.problem, target) }

func (c *Client) transportError(ctx context.Context, cause error) error {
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
	return retryableError{error: noResponseError{err}, notApplied: ok && failed.Op == "dial"}
}

// problem parses an error response from useby, or from a gateway in front of it.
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
		// After its first line, a signature error quotes the request, including the session
		// token. A token error may quote the token anywhere, so it is never shown.
		firstLine, _, _ := strings.Cut(reply.Message, "\n")
		p.Detail += ": " + strings.TrimSuffix(firstLine, ".")
	}
	switch refused := errors.Is(p, api.ErrDenied); {
	case refused && c.tokens != nil:
		p.Detail += "; check that the token is current and, on AWS, signed with RSA, and that this API takes tokens and not AWS signatures"
	case refused && c.signer != nil:
		p.Detail += "; check that the AWS credentials are current, belong to the API's own account and allow execute-api:Invoke on this API in " + c.signer.region +
			", and that this is not a VPC with private DNS for execute-api"
	case refused:
		p.Detail += "; the request was not signed and had no token, and an API on a custom domain needs SigV4 turned on"
	case status < http.StatusBadRequest, status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		p.Detail += "; check that this is the address of useby's API"
	}
	if status == http.StatusNotFound {
		return foreign404{p}
	}
	return p
}
