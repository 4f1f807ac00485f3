package explain

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// IsOpen reports whether useby still watches a task.
func IsOpen(t api.Task) bool { return t.Phase != api.PhaseClosed }

// awaitsParent reports whether a stop of the task's parent would start its orphaned clock.
func awaitsParent(t api.Task) bool {
	return t.Phase == api.PhaseWatching && t.Parent != nil && t.OrphanedAt.IsZero()
}

// CancelTime returns when a clock will cancel a task, or zero if none will. A server that is
// older than cancelAt shows a cancel only when it is the next step.
func CancelTime(t api.Task) time.Time {
	if d := t.Deadline; t.CancelAt.IsZero() && d != nil && d.Action == policy.Cancel && !t.Shadow {
		return d.At
	}
	return t.CancelAt
}

// cancelFollows reports whether a cancel is coming after another step, such as its warning.
func cancelFollows(t api.Task) bool {
	return !t.CancelAt.IsZero() && t.Deadline != nil && t.Deadline.Action != policy.Cancel
}

// CancelDue reports whether a task would be cancelled now if its agent were not paused.
func CancelDue(t api.Task, now time.Time) bool {
	at := CancelTime(t)
	return IsOpen(t) && (t.Held || !at.IsZero() && !at.After(now))
}

// BySoonestCancel is the order in which to change tasks, so that a renewal arrives in time.
func BySoonestCancel(a, b api.Task) int {
	rank := func(t api.Task) (int, int64) {
		switch at := CancelTime(t); {
		case t.Phase == api.PhaseCanceling:
			return 0, t.CreatedAt.UnixMilli()
		case !IsOpen(t):
			return 4, -t.ClosedAt.UnixMilli()
		case !at.IsZero():
			return 1, at.UnixMilli()
		case t.Deadline != nil:
			return 2, t.Deadline.At.UnixMilli()
		}
		return 3, t.CreatedAt.UnixMilli()
	}
	groupA, atA := rank(a)
	groupB, atB := rank(b)
	return cmp.Or(cmp.Compare(groupA, groupB), cmp.Compare(atA, atB), cmp.Compare(a.ID, b.ID))
}

// Labels returns a task's labels as KEY=VALUE, sorted by key.
func Labels(t api.Task) (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(t.Labels)) {
		pairs = append(pairs, key+"="+t.Labels[key])
	}
	return pairs
}

// latestEvent returns the last event of a type in a task's history.
func latestEvent(t api.Task, kind api.EventType) (api.Event, bool) {
	for i := len(t.History) - 1; i >= 0; i-- {
		if t.History[i].Type == kind {
			return t.History[i], true
		}
	}
	return api.Event{}, false
}

// CancelWasRequested reports whether the task's latest cancel came from a caller, and not a clock.
func CancelWasRequested(t api.Task) bool {
	e, found := latestEvent(t, api.EventCancelRequested)
	return found && e.Clock == ""
}
