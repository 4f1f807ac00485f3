// Package inbound reads what is sent to useby about a task: a stream event that a
// caller relays, and an agent's push notification. It imports no SDK, so that the
// function that receives them stays small.
package inbound

import (
	"bytes"
	"errors"
	"net/http"
	"strings"

	"github.com/useby/useby/internal/a2a/loose"
)

// TaskID returns the id of the task that a stream event is about. The event is A2A 1.0 or
// 0.3, with or without a JSON-RPC envelope, and with or without the "data:" prefix of a
// server-sent event. An error never quotes the event.
func TaskID(event []byte) (string, error) {
	v := loose.Parse(bytes.TrimPrefix(bytes.TrimSpace(event), []byte("data:")))
	if !v.IsObject() {
		return "", errors.New("the body is not one JSON object: send one A2A stream event, as it was received")
	}
	if result := v.Get("result"); result.IsObject() && v.Get("status") == nil {
		v = result
	}
	if id := idIn(v); id != "" {
		return id, nil
	}
	inner := v.Get("task", "statusUpdate", "status_update", "artifactUpdate", "artifact_update", "message", "msg")
	if id := idIn(inner); id != "" {
		return id, nil
	}
	return "", errors.New("the event names no task: send a Task, a TaskStatusUpdateEvent or a TaskArtifactUpdateEvent")
}

func idIn(event loose.Value) string {
	if id := event.Get("taskId", "task_id").Text(); id != "" {
		return id
	}
	// Envelopes have an id too, but only a task has a status beside it.
	if event.Get("status") != nil {
		return event.Get("id").Text()
	}
	return ""
}

// PushToken returns the token that came with a push notification, in whichever
// header the agent's SDK puts it, or empty if there is none.
func PushToken(header http.Header) string {
	for _, name := range []string{"A2A-Notification-Token", "X-A2A-Notification-Token"} {
		if token := strings.TrimSpace(header.Get(name)); token != "" {
			return token
		}
	}
	if scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
