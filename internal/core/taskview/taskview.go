// Package taskview turns a task's record into what the API, the logs and
// notifications show of it.
package taskview

import (
	"maps"
	"slices"
	"strconv"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Of returns the task as the API shows it.
func Of(r *task.Record) api.Task {
	view := api.Task{
		ID:               r.ID,
		Agent:            r.Agent,
		TaskID:           r.TaskID,
		ContextID:        r.ContextID,
		ReferenceTaskIDs: slices.Clone(r.ReferenceTaskIDs),
		Tenant:           r.Tenant,
		Labels:           maps.Clone(r.Labels),
		CreatedAt:        r.CreatedAt.Std(),
		Adopted:          r.Adopted,
		Policy:           r.Policy.Name,
		PolicyRevision:   r.Policy.Revision,
		Shadow:           r.Policy.Shadow,
		TTL:              policy.Duration(r.Requested.TTL.Std()),
		UsefulBy:         r.UsefulBy.Std(),
		Stamp:            r.Stamp.Std(),
		Phase:            r.Phase(),
		State:            r.State(),
		CancelAt:         r.CancelAt().Std(),
		Attention:        r.Attention(),
		Held:             r.Cancel.Held,
		RenewedUntil:     r.RenewedUntil.Std(),
		LastLookAt:       r.LastObserved.At.Std(),
		OrphanedAt:       r.ParentStop.At.Std(),
		OrphanedBy:       r.ParentStop.By,
		Outcome:          r.End.Outcome,
		Renewals:         r.Counts.Renewals,
		Escalations:      r.Counts.Escalations,
		CancelAttempts:   r.Counts.CancelAttempts,
		Refusals:         r.Counts.Refusals,
		LastError:        r.Failures.Error,
		History:          Events(r, len(r.Events)),
	}
	if c, at := r.NextDeadline(); c != nil {
		view.Deadline = &api.Deadline{Clock: c.Name, At: at.Std(), Action: c.NextStep().Action}
	}
	if p := r.Parent; p != nil {
		view.Parent = &api.Parent{Agent: p.Agent, TaskID: p.TaskID, Tenant: p.Tenant, ID: p.ID()}
	}
	if r.Open() {
		view.NextLookAt = r.Due.Std()
	} else {
		closed := r.Events[len(r.Events)-1]
		view.Reason, view.Clock, view.ClosedAt = closed.Reason, closed.Clock, closed.At.Std()
		view.Late = r.End.Late
	}
	if cause := cancelCause(r); cause != nil {
		view.CancelCause = new(cause.Public())
	}
	return view
}

// Relative returns the task as a tree shows it.
func Relative(r *task.Record) api.Relative {
	view := api.Relative{ID: r.ID, ParentID: r.Parent.ID(), Agent: r.Agent, TaskID: r.TaskID, Phase: r.Phase(), State: r.State(), Outcome: r.End.Outcome}
	if !r.Open() {
		view.Clock = r.Events[len(r.Events)-1].Clock
	}
	return view
}

// cancelCause returns the cause of a cancel that ended the task, or may yet. A sender can
// see the task end before the sweeper has saved that, so an attempt in flight counts.
func cancelCause(r *task.Record) *task.Cause {
	switch {
	case r.End.Outcome == api.OutcomeExpired, r.End.Outcome == api.OutcomeCanceled:
		closed := r.Events[len(r.Events)-1]
		return &task.Cause{Clock: closed.Clock, Reason: closed.Reason}
	case r.Cancel.Lease != 0:
		return r.Cancel.Last
	case r.Cancel.Sent != nil:
		return r.Cancel.Sent.Cause
	}
	return nil
}

// Events returns the record's last n events. An event's id is the record's nonce and
// the event's number, so it is the same however often the event is delivered.
func Events(r *task.Record, n int) []api.Event {
	events := make([]api.Event, n)
	for i, e := range r.Events[len(r.Events)-n:] {
		events[i] = api.Event{
			ID:            r.Nonce + "-" + strconv.Itoa(r.Seq-n+i+1),
			Type:          e.Type,
			At:            e.At.Std(),
			Clock:         e.Clock,
			State:         e.State,
			Reason:        e.Reason,
			Caller:        e.Caller,
			PreviousState: e.Previous,
			StayedMs:      int64(e.Stayed),
		}
	}
	return events
}
