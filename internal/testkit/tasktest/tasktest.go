// Package tasktest helps tests to build a record in a given state.
package tasktest

import "github.com/useby/useby/internal/core/task"

// Sweep applies task.Decide to the record in place.
func Sweep(r *task.Record, look task.Look, facts task.Facts) task.Action {
	next, action := task.Decide(r, look, facts)
	*r = *next
	return action
}
