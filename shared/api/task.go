// Package api holds the JSON types of useby's HTTP API and of the events it sends.
// A field's doc tag describes it, both here and in the OpenAPI document.
package api

import (
	"time"

	"github.com/useby/useby/shared/policy"
)

// Phase is what useby is doing about a task.
type Phase string

// The phases of a task.
const (
	// PhaseWatching means that the task's clocks are running.
	PhaseWatching Phase = "watching"
	// PhaseCanceling means that a cancel has begun and the agent has yet to honour it.
	PhaseCanceling Phase = "canceling"
	// PhaseClosed means that useby is done with the task; it has an [Outcome].
	PhaseClosed Phase = "closed"
)

// State is a task's A2A state, as useby last saw it.
type State string

// The A2A states, and StateUnknown for a task that no look has seen yet.
const (
	// StateUnknown means that no look has seen the task yet.
	StateUnknown State = "unknown"
	// StateSubmitted is a task that has yet to start.
	StateSubmitted State = "submitted"
	// StateWorking is a task that is under way.
	StateWorking State = "working"
	// StateInputRequired is a task that waits for an answer.
	StateInputRequired State = "input-required"
	// StateAuthRequired is a task that waits for credentials.
	StateAuthRequired State = "auth-required"
	// StateCompleted is a task that ended well.
	StateCompleted State = "completed"
	// StateFailed is a task that ended in an error.
	StateFailed State = "failed"
	// StateCanceled is a task that was cancelled, by useby or otherwise.
	StateCanceled State = "canceled"
	// StateRejected is a task that its agent would not do.
	StateRejected State = "rejected"
)

// Terminal reports whether a task in this state has ended.
func (s State) Terminal() bool {
	return s == StateCompleted || s == StateFailed || s == StateCanceled || s == StateRejected
}

// Outcome is how useby's watch over a task ended.
type Outcome string

// The outcomes of a closed task.
const (
	// OutcomeFinished means that the task ended without useby's cancel.
	OutcomeFinished Outcome = "finished"
	// OutcomeExpired means that a clock ran out and useby's cancel ended the task,
	// whose state is then canceled or failed.
	OutcomeExpired Outcome = "expired"
	// OutcomeCanceled means that a caller asked and useby's cancel ended the task.
	OutcomeCanceled Outcome = "canceled"
	// OutcomeReleased means that a caller told useby to stop tracking the task.
	OutcomeReleased Outcome = "released"
	// OutcomeLost means that the agent kept saying that it has no such task.
	OutcomeLost Outcome = "lost"
	// OutcomeAbandoned means that the task stopped changing, with nothing left to enforce.
	OutcomeAbandoned Outcome = "abandoned"
	// OutcomePurged means that the task's item was deleted while it was open.
	OutcomePurged Outcome = "purged"
)

// Task is a registered A2A task.
type Task struct {
	ID               string            `json:"id" doc:"useby's id: the same for the same agent, tenant and taskId."`
	Agent            string            `json:"agent" doc:"The agent's name."`
	TaskID           string            `json:"taskId" doc:"The agent's id for the task."`
	ContextID        string            `json:"contextId,omitempty" doc:"The A2A context."`
	ReferenceTaskIDs []string          `json:"referenceTaskIds,omitempty" doc:"As the registration gave them."`
	Tenant           string            `json:"tenant,omitempty" doc:"The A2A tenant."`
	Labels           map[string]string `json:"labels,omitempty" doc:"As the registration gave them."`
	CreatedAt        time.Time         `json:"createdAt" doc:"When the ttl clock started."`
	Adopted          bool              `json:"adopted,omitempty" doc:"useby found the task on its agent, and no sender has registered it."`

	Parent     *Parent   `json:"parent,omitempty" doc:"The task on whose behalf this one was started."`
	OrphanedAt time.Time `json:"orphanedAt,omitzero" doc:"When useby saw the parent stopped, which starts the orphaned clock."`
	OrphanedBy string    `json:"orphanedBy,omitempty" doc:"useby's id for the ancestor whose stop began the cascade. Set with orphanedAt."`

	Policy         string          `json:"policy" doc:"The name of the task's policy."`
	PolicyRevision string          `json:"policyRevision" doc:"A hash of the policy as the task holds it."`
	Shadow         bool            `json:"shadow,omitempty" doc:"No clock will cancel this task."`
	TTL            policy.Duration `json:"ttl,omitzero" doc:"The ttl that the registration gave."`
	UsefulBy       time.Time       `json:"usefulBy,omitzero" doc:"When the result goes stale."`
	Stamp          time.Time       `json:"stamp,omitzero" doc:"The usefulBy that the agent was told. An agent that obeys it stops then, despite any renewal, pause or release."`

	Phase        Phase        `json:"phase" enum:"watching,canceling,closed" doc:"What useby is doing about the task."`
	State        State        `json:"state" enum:"unknown,submitted,working,input-required,auth-required,completed,failed,canceled,rejected" doc:"As last seen."`
	Deadline     *Deadline    `json:"deadline,omitempty" doc:"The next thing that will happen if nothing changes."`
	CancelAt     time.Time    `json:"cancelAt,omitzero" doc:"When a clock will cancel the task if nothing changes, counting the steps before the cancel. Absent if none will. A pause holds the cancel back, and does not move this."`
	Attention    string       `json:"attention,omitempty" doc:"Why a person is needed: the reason of an escalation that still stands."`
	Held         bool         `json:"held,omitempty" doc:"A cancel is due, and the agent's pause holds it back."`
	CancelCause  *CancelCause `json:"cancelCause,omitempty" doc:"Set if a cancel of useby's ended the task, or was sent and still may."`
	RenewedUntil time.Time    `json:"renewedUntil,omitzero" doc:"No clock takes a step before this."`
	LastLookAt   time.Time    `json:"lastLookAt,omitzero" doc:"When useby last saw the task."`
	NextLookAt   time.Time    `json:"nextLookAt,omitzero" doc:"When useby next plans to look."`

	Outcome  Outcome      `json:"outcome,omitempty" enum:"finished,expired,canceled,released,lost,abandoned,purged" doc:"Set once the task is closed."`
	Reason   string       `json:"reason,omitempty" doc:"Why it closed, for people. The wording may change."`
	Clock    policy.Clock `json:"clock,omitempty" doc:"The clock that expired."`
	Late     bool         `json:"late,omitempty" doc:"The task finished after usefulBy."`
	ClosedAt time.Time    `json:"closedAt,omitzero" doc:"When useby stopped watching."`

	Renewals       int    `json:"renewals" doc:"How often a caller or a clock granted more time."`
	Escalations    int    `json:"escalations" doc:"How often someone was told."`
	CancelAttempts int    `json:"cancelAttempts" doc:"How many attempts to cancel have begun."`
	Refusals       int    `json:"refusals" doc:"How often the agent answered a cancel and left the task running."`
	LastError      string `json:"lastError,omitempty" doc:"What went wrong with the latest call to the agent."`

	History []Event `json:"history" doc:"The latest events, oldest first."`
}

// Deadline is the next step that one of a task's clocks will take.
type Deadline struct {
	Clock  policy.Clock  `json:"clock" doc:"The clock that will run out."`
	At     time.Time     `json:"at" doc:"When it will."`
	Action policy.Action `json:"action" enum:"renew,escalate,cancel" doc:"What it will then do."`
}

// CancelCause is why useby cancelled a task, as its agent and its sender are told.
type CancelCause struct {
	Clock  policy.Clock `json:"clock,omitempty" doc:"The clock that ran out. Absent if a caller asked for the cancel."`
	Reason string       `json:"reason" doc:"In useby's own words, which may change. A caller's reason is never given."`
}

// Sentence returns the cause as the text of a status message.
func (c CancelCause) Sentence() string {
	if c.Clock != "" {
		return "Stopped: the task " + c.Reason + "."
	}
	return "Stopped: " + c.Reason + "."
}

// TaskKey names a task as its agent does.
type TaskKey struct {
	Agent  string `json:"agent" doc:"The agent's name or url."`
	TaskID string `json:"taskId" doc:"The agent's id for the task."`
	Tenant string `json:"tenant,omitempty" doc:"The A2A tenant. The agent's by default."`
}

// TaskList is one page of tasks. A page can be empty and still have a next.
type TaskList struct {
	Tasks      []Task `json:"tasks" doc:"In no set order."`
	NextCursor string `json:"nextCursor,omitempty" doc:"Absent on the last page."`
}
