package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Problem returns an error reply. field may be empty.
func Problem(status int, field, detail string) *api.Problem {
	return &api.Problem{Title: http.StatusText(status), Status: status, Detail: detail, Field: field}
}

// WriteProblem sends an error reply.
func WriteProblem(w http.ResponseWriter, p *api.Problem) {
	switch p.Status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	// With its length stated, the reply is complete as soon as it is flushed.
	body, _ := json.Marshal(p) // A Problem holds only text and a number.
	w.Header().Set("Content-Length", strconv.Itoa(len(body)+len("\n")))
	writeJSON(w, "application/problem+json", p.Status, json.RawMessage(body), false)
}

// problemFor maps a handler's error to a reply. An error of no known type is the store's.
func (r *request) problemFor(err error) *api.Problem {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return p
	}
	if e, ok := errors.AsType[*task.Invalid](err); ok {
		return Problem(http.StatusUnprocessableEntity, e.Field, e.Error())
	}
	if e, ok := errors.AsType[*task.Conflict](err); ok {
		return Problem(http.StatusConflict, e.Field, e.Error())
	}
	if e, ok := errors.AsType[*control.NotFound](err); ok {
		return Problem(http.StatusNotFound, "", e.Error())
	}
	if e, ok := errors.AsType[*control.Forbidden](err); ok {
		return Problem(http.StatusForbidden, e.Field, e.Error())
	}
	// A caller that disconnected is not worth an error in the log.
	if !errors.Is(err, context.Canceled) {
		r.log.ErrorContext(r.Context(), "request failed", "route", r.Pattern, "error", err)
	}
	return Problem(http.StatusServiceUnavailable, "", fmt.Sprintf(
		"the store failed, so the request may or may not have taken effect; it is safe to send again (a registration, with once): %v", err))
}
