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

// a2aEvent is the type of a body in A2A's format. It has no fields: the handler reads it.
type a2aEvent struct{}

func relayEvent(r *request, _ none, _ a2aEvent) (int, none, error) {
	event, err := readBody(r.Request)
	if err != nil {
		return 0, none{}, err
	}
	taskID, err := inbound.TaskID(event)
	if err != nil {
		return 0, none{}, Problem(http.StatusUnprocessableEntity, "", err.Error())
	}
	return defaultStatus(none{}, r.control.Relay(r.Context(), r.PathValue("id"), taskID))
}

func push(r *request, _ none, _ a2aEvent) (int, none, error) {
	err := r.control.Push(r.Context(), r.PathValue("id"), inbound.PushToken(r.Header))
	if errors.Is(err, control.ErrBadToken) {
		return 0, none{}, Problem(http.StatusUnauthorized, "", err.Error())
	}
	// A push only brings the next look forward, so its body is not used. It is drained,
	// whatever its size, because the agent could otherwise see the push as failed.
	_, _ = io.Copy(io.Discard, r.Body)
	return defaultStatus(none{}, err)
}
