package api

import (
	"errors"
	"net/http"
)

// The kinds of failure. [errors.Is] matches a [Problem] to one by its status.
var (
	// ErrInvalid is a request that can never succeed. It stored nothing.
	ErrInvalid = errors.New("the request is invalid")
	// ErrDenied is a caller that useby does not know, or that may not do this.
	ErrDenied = errors.New("access is denied")
	// ErrNotFound is a task or an agent that useby does not have.
	ErrNotFound = errors.New("not found")
	// ErrConflict is a request that the task, as it stands, does not allow.
	ErrConflict = errors.New("the task does not allow that")
	// ErrUnavailable is a request that got no response, or failed inside useby. It may have
	// taken effect. It is safe to retry, but set Once to retry a registration.
	ErrUnavailable = errors.New("useby is unavailable")
)

// Problem is an error reply, as application/problem+json (RFC 9457).
type Problem struct {
	Title  string `json:"title" doc:"The name of the HTTP status."`
	Status int    `json:"status" doc:"The HTTP status."`
	Detail string `json:"detail" doc:"What was wrong, and what to do."`
	Field  string `json:"field,omitempty" doc:"The field or parameter at fault."`
}

// Error returns the problem's detail.
func (p *Problem) Error() string { return p.Detail }

// Is reports whether the problem is of a kind, such as [ErrNotFound].
func (p *Problem) Is(kind error) bool {
	switch p.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusUnprocessableEntity:
		return kind == ErrInvalid
	case http.StatusUnauthorized, http.StatusForbidden:
		return kind == ErrDenied
	case http.StatusNotFound:
		return kind == ErrNotFound
	case http.StatusConflict:
		return kind == ErrConflict
	}
	return kind == ErrUnavailable && (p.Status == http.StatusTooManyRequests || p.Status >= http.StatusInternalServerError)
}
