package control

import (
	"slices"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// checkFilter refuses a parent that could match nothing, such as an A2A id.
func checkFilter(f api.Filter) error {
	if f.Parent != "" && !task.IsID(f.Parent) {
		return &task.Invalid{Field: "parent", Text: "is not one of useby's ids; find the parent by agent and taskId, and give its id"}
	}
	return nil
}

// scopeOf returns the least that a store must read to find a filter's tasks.
func scopeOf(f api.Filter, now task.Time) store.Scope {
	switch {
	case f.Parent != "":
		return store.Scope{Parent: f.Parent}
	case wantsOpen(f):
		return store.Scope{Open: true}
	case f.ClosedWithin != 0:
		return store.Scope{Outcome: f.Outcome, ClosedSince: closedSince(f, now)}
	}
	// The other filters promise every write that was acknowledged.
	return store.Scope{Open: f.Phase != "" && f.Phase != api.PhaseClosed, Outcome: f.Outcome, Consistent: true}
}

// scanLimit returns how many tasks to read for a page of this size.
func scanLimit(f api.Filter, limit int) int {
	if f == (api.Filter{Parent: f.Parent}) || f == (api.Filter{Open: true}) {
		return limit
	}
	return MaxLimit
}

func wantsOpen(f api.Filter) bool { return f.Open || f.Attention || f.CancelWithin != 0 }

func closedSince(f api.Filter, now task.Time) task.Time {
	return now.Add(-task.DurationOf(f.ClosedWithin))
}

func matches(r *task.Record, f api.Filter, now task.Time) bool {
	return allows(f.Agent, r.Agent) && allows(f.TaskID, r.TaskID) && allows(f.Tenant, r.Tenant) &&
		allows(f.ContextID, r.ContextID) && allows(f.Policy, r.Policy.Name) &&
		allows(f.Phase, r.Phase()) && allows(f.State, r.State()) && allows(f.Outcome, r.End.Outcome) &&
		(!wantsOpen(f) || r.Open()) &&
		(!f.Attention || r.Attention() != "") &&
		(f.CancelWithin == 0 || r.CancelAt() != 0 && r.CancelAt().Sub(now) <= task.DurationOf(f.CancelWithin)) &&
		(f.ClosedWithin == 0 || !r.Open() && r.ClosedAt() >= closedSince(f, now)) &&
		(f.ReferenceTaskID == "" || slices.Contains(r.ReferenceTaskIDs, f.ReferenceTaskID)) &&
		(f.Parent == "" || f.Parent == r.Parent.ID()) &&
		f.Labels.Matches(r.Labels)
}

func allows[S ~string](wanted, has S) bool { return wanted == "" || wanted == has }
