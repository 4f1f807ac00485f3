package httpapi

import (
	"errors"
	"io"
	"net/http"

	"github.com/useby/useby/internal/a2a/inbound"
	"github.com/useby/useby/internal/core/control"
)

// PushPath is where agents push, with a task's id after it. The route exists only
// if some agent uses it, and the task's token is its only authentication.
const PushPath = "/v1/push/"

// a2aEvent is a body in A2A's own terms, which its handler reads for itself.
type a2aEvent struct{}

func relay(c *call, _ none, _ a2aEvent) (int, none, error) {
	event, err := readBody(c.Request)
	if err != nil {
		return 0, none{}, err
	}
	taskID, err := inbound.TaskID(event)
	if err != nil {
		return 0, none{}, Problem(http.StatusUnprocessableEntity, "", err.Error())
	}
	return usual(none{}, c.control.Relay(c.ctx, c.PathValue("id"), taskID))
}

func push(c *call, _ none, _ a2aEvent) (int, none, error) {
	err := c.control.Push(c.ctx, c.PathValue("id"), inbound.PushToken(c.Header))
	if errors.Is(err, control.ErrBadToken) {
		return 0, none{}, Problem(http.StatusUnauthorized, "", err.Error())
	}
	// The body is not believed, whatever its size. Leaving it unread could look to the
	// agent like a failed push.
	_, _ = io.Copy(io.Discard, c.Body)
	return usual(none{}, err)
}
