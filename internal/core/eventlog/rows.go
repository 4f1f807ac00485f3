// Package eventlog turns changes to tasks into the two logs: a row for each event,
// and a row for each closed task.
package eventlog

import (
	"encoding/json"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Format is the version of the rows. Adding a column does not change it.
const Format = 1

// TimeLayout is RFC 3339 with a fixed width, so that the text sorts as the times do.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// Subject holds the columns that both logs begin with.
type Subject struct {
	V              int    `json:"v" doc:"The format of the row."`
	EventID        string `json:"event_id" doc:"The event's id. A row can be written twice; count each id once."`
	ID             string `json:"id" doc:"useby's id for the task."`
	Agent          string `json:"agent" doc:"The agent's name."`
	TaskID         string `json:"task_id" doc:"The agent's id for the task."`
	ContextID      string `json:"context_id" doc:"The A2A context."`
	Policy         string `json:"policy" doc:"The policy's name."`
	PolicyRevision string `json:"policy_revision" doc:"A hash of the policy as the task held it."`
}

// Outcome is a row of the outcomes log.
type Outcome struct {
	Subject
	Outcome        api.Outcome  `json:"outcome" doc:"How the watch ended."`
	Reason         string       `json:"reason" doc:"Why, in words."`
	Clock          policy.Clock `json:"clock" doc:"The clock that expired."`
	State          api.State    `json:"state" doc:"The state that useby last saw."`
	Late           bool         `json:"late" doc:"The task finished after usefulBy."`
	CreatedAt      string       `json:"created_at" doc:"When the task was created."`
	ClosedAt       string       `json:"closed_at" doc:"When useby closed it."`
	DurationMs     int64        `json:"duration_ms" doc:"From creation to the task's end, or to when useby stopped watching."`
	WorkingMs      int64        `json:"working_ms" doc:"Time that looks confirmed in working."`
	InputWaitMs    int64        `json:"input_wait_ms" doc:"Time that looks confirmed in input-required."`
	AuthWaitMs     int64        `json:"auth_wait_ms" doc:"Time that looks confirmed in auth-required."`
	Renewals       int          `json:"renewals" doc:"Renewals, by callers and by clocks."`
	Escalations    int          `json:"escalations" doc:"Escalations."`
	CancelAttempts int          `json:"cancel_attempts" doc:"Attempts to cancel."`
	Refusals       int          `json:"refusals" doc:"Attempts that the agent refused."`
	CancelLagMs    *int64       `json:"cancel_lag_ms" doc:"From the deadline to the first CancelTask; null without one."`
	LimitMs        *int64       `json:"limit_ms" doc:"The limit of clock, or else of ttl; null without either."`
	MaxIdleMs      int64        `json:"max_idle_ms" doc:"The longest silence that looks confirmed while it worked."`
	Shadow         bool         `json:"shadow" doc:"The policy was in shadow."`
	Adopted        bool         `json:"adopted" doc:"useby found the task itself, so created_at is when it did."`
	Labels         string       `json:"labels" doc:"The registration's labels, as JSON."`
	AliveMs        *int64       `json:"alive_ms" doc:"From creation to the last look that saw it running; null without one."`
	QuietMs        *int64       `json:"quiet_ms" doc:"How long it had shown no progress at that look."`
	CancelSent     *bool        `json:"cancel_sent" doc:"A CancelTask may have reached the agent; null in rows from the first release."`
	Lineage
}

// Lineage holds the columns that only a task with a parent has.
type Lineage struct {
	ParentID     string `json:"parent_id,omitempty" doc:"useby's id for the task's parent; null without one."`
	ParentAgent  string `json:"parent_agent,omitempty" doc:"The name of the parent's agent."`
	ParentTaskID string `json:"parent_task_id,omitempty" doc:"That agent's id for the parent."`
	OrphanedBy   string `json:"orphaned_by,omitempty" doc:"useby's id for the ancestor whose stop began the cascade; null if none reached the task."`
}

// Event is a row of the events log.
type Event struct {
	Subject
	Type          api.EventType `json:"type" doc:"What happened."`
	At            string        `json:"at" doc:"When."`
	Clock         policy.Clock  `json:"clock" doc:"The clock behind it."`
	State         api.State     `json:"state" doc:"The task's state just afterwards."`
	Reason        string        `json:"reason" doc:"Why, in words."`
	Caller        string        `json:"caller" doc:"Who asked for it."`
	PreviousState api.State     `json:"previous_state" doc:"The state of the stay that this event ends."`
	StayedMs      *int64        `json:"stayed_ms" doc:"How long that stay lasted; null if the event ends none."`
	CreatedAt     string        `json:"created_at" doc:"When the task was created."`
	Limits        string        `json:"limits" doc:"On registered and reapplied: each clock's limit in milliseconds, as JSON."`
	OwnTTL        bool          `json:"own_ttl" doc:"On registered and reapplied: the registration set the limit of ttl, and not the policy."`
	Labels        string        `json:"labels" doc:"On registered: the registration's labels, as JSON."`
}

func subject(r *task.Record, e api.Event) Subject {
	return Subject{
		V: Format, EventID: e.ID, ID: r.ID, Agent: r.Agent, TaskID: r.TaskID, ContextID: r.ContextID,
		Policy: r.Policy.Name, PolicyRevision: r.Policy.Revision,
	}
}

func outcomeRow(r *task.Record, closed api.Event) Outcome {
	return Outcome{
		Subject:        subject(r, closed),
		Outcome:        r.End.Outcome,
		Reason:         closed.Reason,
		Clock:          closed.Clock,
		State:          r.State(),
		Late:           r.End.Late,
		CreatedAt:      r.CreatedAt.Std().Format(TimeLayout),
		ClosedAt:       closed.At.Format(TimeLayout),
		DurationMs:     int64(max(r.End.At.Sub(r.CreatedAt), 0)),
		WorkingMs:      int64(r.TimeIn.Working),
		InputWaitMs:    int64(r.TimeIn.InputWait),
		AuthWaitMs:     int64(r.TimeIn.AuthWait),
		Renewals:       r.Counts.Renewals,
		Escalations:    r.Counts.Escalations,
		CancelAttempts: r.Counts.CancelAttempts,
		Refusals:       r.Counts.Refusals,
		CancelLagMs:    millisOrNull(r.Counts.CancelAttempts > 0, r.Cancel.Lag),
		LimitMs:        millisOrNull(r.End.Limit > 0, r.End.Limit),
		MaxIdleMs:      int64(r.TimeIn.MaxIdle),
		Shadow:         r.Policy.Shadow,
		Adopted:        r.Adopted,
		Labels:         jsonObject(r.Labels),
		AliveMs:        millisOrNull(r.End.Alive != 0, max(r.End.Alive.Sub(r.CreatedAt), 0)),
		QuietMs:        millisOrNull(r.End.Alive != 0, r.End.Quiet),
		CancelSent:     cancelSent(r),
		Lineage:        lineage(r),
	}
}

func lineage(r *task.Record) Lineage {
	if r.Parent == nil {
		return Lineage{}
	}
	return Lineage{ParentID: r.Parent.ID(), ParentAgent: r.Parent.Agent, ParentTaskID: r.Parent.TaskID, OrphanedBy: r.ParentStop.By}
}

func eventRow(r *task.Record, e api.Event) Event {
	row := Event{
		Subject:       subject(r, e),
		Type:          e.Type,
		At:            e.At.Format(TimeLayout),
		Clock:         e.Clock,
		State:         e.State,
		Reason:        e.Reason,
		Caller:        e.Caller,
		PreviousState: e.PreviousState,
		StayedMs:      millisOrNull(e.PreviousState != "", task.Duration(e.StayedMs)),
		CreatedAt:     r.CreatedAt.Std().Format(TimeLayout),
	}
	if e.Type == api.EventRegistered || e.Type == api.EventReapplied {
		limits := map[policy.Clock]task.Duration{}
		for _, c := range r.Policy.Clocks {
			limits[c.Name] = max(c.Limit, 0)
		}
		row.Limits, row.OwnTTL = jsonObject(limits), r.Requested.TTL != 0 || r.Requested.UsefulBy != 0
	}
	if e.Type == api.EventRegistered {
		row.Labels = jsonObject(r.Labels)
	}
	return row
}

func cancelSent(r *task.Record) *bool {
	if r.Counts.CancelAttempts == 0 {
		return new(false)
	}
	return r.End.Sent
}

// millisOrNull returns nil for a value that does not apply. An average would count a zero.
func millisOrNull(applies bool, s task.Duration) *int64 {
	if !applies {
		return nil
	}
	return new(int64(s))
}

// jsonObject encodes a map as a string, because Athena would lowercase the keys of a
// nested object.
func jsonObject[K ~string, V string | task.Duration](m map[K]V) string {
	if len(m) == 0 {
		return "{}"
	}
	text, _ := json.Marshal(m) // Strings and integers always encode.
	return string(text)
}
