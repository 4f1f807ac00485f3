package api

import (
	"time"

	"github.com/useby/useby/shared/policy"
)

// EventType says what happened to a task. Later releases may add types.
type EventType string

// The types of event.
const (
	// EventRegistered starts a task's record.
	EventRegistered EventType = "registered"
	// EventStateChanged means that a look saw a new state, or a new question or an answer.
	EventStateChanged EventType = "state-changed"
	// EventRenewed means that a caller or a clock granted more time.
	EventRenewed EventType = "renewed"
	// EventEscalated means that a person should look at the task.
	EventEscalated EventType = "escalated"
	// EventWouldCancel stands in for a clock's cancel under a shadow policy.
	EventWouldCancel EventType = "would-cancel"
	// EventCancelRequested means that a cancel began.
	EventCancelRequested EventType = "cancel-requested"
	// EventCancelRefused means that the agent answered and left the task running.
	EventCancelRefused EventType = "cancel-refused"
	// EventCancelWithdrawn means that the reason for a clock's cancel no longer holds.
	EventCancelWithdrawn EventType = "cancel-withdrawn"
	// EventCancelHeld means that the agent's pause held back a clock's cancel.
	EventCancelHeld EventType = "cancel-held"
	// EventReapplied means that a caller moved the task to another policy or revision.
	EventReapplied EventType = "reapplied"
	// EventClosed ends a task's record.
	EventClosed EventType = "closed"
)

// EventTypes returns every type of event.
func EventTypes() []EventType {
	return []EventType{
		EventRegistered, EventStateChanged, EventRenewed, EventEscalated, EventWouldCancel,
		EventCancelRequested, EventCancelRefused, EventCancelWithdrawn, EventCancelHeld,
		EventReapplied, EventClosed,
	}
}

// Event is one thing that happened to a task.
type Event struct {
	ID            string       `json:"id" doc:"The same wherever, and however often, the event is delivered."`
	Type          EventType    `json:"type" doc:"Later releases may add types."`
	At            time.Time    `json:"at" doc:"When it happened."`
	Clock         policy.Clock `json:"clock,omitempty" doc:"The clock that caused it."`
	State         State        `json:"state,omitempty" doc:"The task's state, where that bears on it."`
	Reason        string       `json:"reason,omitempty" doc:"Why, for people. The wording may change."`
	Caller        string       `json:"caller,omitempty" doc:"Who asked for it."`
	PreviousState State        `json:"previousState,omitempty" doc:"Set on an event that ends a stay in a state."`
	StayedMs      int64        `json:"stayedMs,omitempty" doc:"How long that stay lasted."`
}

// Notification is the body of a webhook and the detail of an EventBridge event:
// an event, with its task as it stood just afterwards.
type Notification struct {
	Event
	Task Task `json:"task" doc:"The task just after the event."`
}
