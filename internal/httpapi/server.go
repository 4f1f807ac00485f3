// Package httpapi is useby's HTTP API. One table of routes gives both the handler
// and its OpenAPI document. Authentication is left to whatever stands in front.
package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

type callerKey struct{}

// WithCaller names who made a request. Without a name only the public routes answer.
func WithCaller(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, callerKey{}, name)
}

// PublicPaths returns the paths that anyone may GET.
func PublicPaths() (paths []string) {
	for _, r := range routes() {
		if r.public && r.method == http.MethodGet {
			paths = append(paths, r.path)
		}
	}
	return paths
}

// call is one request, with what its handler needs to serve it.
type call struct {
	*http.Request
	ctx     context.Context
	control *control.Control
	log     *slog.Logger
}

// New returns the API's handler.
func New(c *control.Control, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes() {
		if strings.HasPrefix(route.path, PushPath) && !c.TakesPushes() {
			continue
		}
		mux.HandleFunc(route.method+" "+route.path, func(w http.ResponseWriter, r *http.Request) {
			caller, _ := r.Context().Value(callerKey{}).(string)
			if caller == "" && !route.public {
				WriteProblem(w, Problem(http.StatusUnauthorized, "", "the request has no identity; an authorizer must stand in front of this route"))
				return
			}
			call := &call{Request: r, ctx: r.Context(), control: c.For(caller), log: log}
			if err := route.serve(w, call); err != nil {
				WriteProblem(w, call.problem(err))
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { noRoute(mux, w, r) })
	return mux
}

// noRoute replaces the mux's plain-text 404 and 405.
func noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	allowed := slices.DeleteFunc([]string{http.MethodGet, http.MethodPost, http.MethodDelete}, func(method string) bool {
		probe := *r
		probe.Method = method
		_, pattern := mux.Handler(&probe)
		return pattern == "/"
	})
	if len(allowed) == 0 {
		WriteProblem(w, Problem(http.StatusNotFound, "", "no such route; /openapi.json lists them"))
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	WriteProblem(w, Problem(http.StatusMethodNotAllowed, "", "this path takes "+strings.Join(allowed, " or ")))
}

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
	write(w, "application/problem+json", p.Status, p, false)
}

func (c *call) problem(err error) *api.Problem {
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
		return Problem(http.StatusForbidden, "", e.Error())
	}
	// A caller who hangs up is no fault of useby's.
	if !errors.Is(err, context.Canceled) {
		c.log.ErrorContext(c.ctx, "request failed", "route", c.Pattern, "error", err)
	}
	return Problem(http.StatusServiceUnavailable, "", fmt.Sprintf(
		"the store failed, so the request may or may not have taken effect; it is safe to send again (a registration, with once): %v", err))
}

func write[T any](w http.ResponseWriter, contentType string, status int, body T, indent bool) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	if indent {
		encoder.SetIndent("", "  ")
	}
	_ = encoder.Encode(body) // It fails only if the caller has gone.
}
