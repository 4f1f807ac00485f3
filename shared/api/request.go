package api

import (
	"time"

	"github.com/useby/useby/shared/policy"
)

// Registration asks useby to watch a task.
type Registration struct {
	Agent            string            `json:"agent" doc:"The agent's name or url, as configured."`
	TaskID           string            `json:"taskId" doc:"The agent's id for the task, up to 512 bytes."`
	ContextID        string            `json:"contextId,omitempty" doc:"The A2A context. By default, what the first look shows."`
	ReferenceTaskIDs []string          `json:"referenceTaskIds,omitempty" doc:"Kept for look-up. Unlike parent, they stop nothing."`
	Parent           *Parent           `json:"parent,omitempty" doc:"The task on whose behalf this one was started. If that one is stopped, this one's orphaned clock starts."`
	CreatedAt        time.Time         `json:"createdAt,omitzero" doc:"When the ttl clock starts. Now by default."`
	Policy           string            `json:"policy,omitempty" doc:"The agent's policy by default."`
	TTL              policy.Duration   `json:"ttl,omitzero" doc:"The limit of the ttl clock, such as 90s. Not with usefulBy."`
	UsefulBy         time.Time         `json:"usefulBy,omitzero" doc:"When the ttl clock runs out. Not with ttl."`
	Stamp            time.Time         `json:"stamp,omitzero" doc:"The usefulBy that the agent was told, if it was told one. It sets no clock."`
	AllowPast        bool              `json:"allowPast,omitempty" doc:"Accept a deadline that is more than five minutes past."`
	Adopt            bool              `json:"adopt,omitempty" doc:"Register on the sender's behalf: change nothing if useby has any record of the task, even a released one, and give way to the sender's own registration."`
	Once             bool              `json:"once,omitempty" doc:"Change nothing if the task was registered before, even if it was then released or this asks for another deadline."`
	Labels           map[string]string `json:"labels,omitempty" doc:"Your own strings, which reach the outcome row."`
	Tenant           string            `json:"tenant,omitempty" doc:"The A2A tenant. The agent's by default."`
	Headers          map[string]string `json:"headers,omitempty" doc:"Routing headers, from those in the agent's taskHeaders."`
}

// MaxBatch is the most registrations that one [Batch] can hold.
const MaxBatch = 100

// Batch is several registrations, each of which succeeds or fails alone.
type Batch struct {
	Tasks []Registration `json:"tasks" maxItems:"100" doc:"The registrations."`
}

// BatchResults answers a [Batch], in its order.
type BatchResults struct {
	Results []BatchResult `json:"results" doc:"One for each registration."`
}

// BatchResult is what one registration would have got if it were sent alone.
type BatchResult struct {
	Status int      `json:"status" doc:"The HTTP status."`
	Task   *Task    `json:"task,omitempty" doc:"Set if it succeeded."`
	Error  *Problem `json:"error,omitempty" doc:"Set if it failed."`
}

// Renewal asks that no clock take a step for a while.
type Renewal struct {
	For    policy.Duration `json:"for" doc:"How long, from now."`
	Reason string          `json:"reason" doc:"Why, for the log."`
}

// Reapplication moves an open task to a policy as it now stands.
type Reapplication struct {
	Policy string `json:"policy,omitempty" doc:"The task's present policy by default."`
	Reason string `json:"reason,omitempty" doc:"Why, for the log."`
}

// Why is the body of a cancel, a release, a pause or a resume.
type Why struct {
	Reason string `json:"reason,omitempty" doc:"Why, for the log."`
}
