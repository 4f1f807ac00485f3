package store

import (
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Scope tells a Scan which records are wanted, so that it can read an index instead of every
// record. The zero value wants them all.
type Scope struct {
	// Open wants only open tasks.
	Open bool
	// Outcome wants only the tasks that closed with it, at ClosedSince or later.
	Outcome     api.Outcome
	ClosedSince task.Time
	// Parent wants only the children of the task with this id. No other field is set with it.
	Parent string
	// Consistent rules out an index that can be out of date.
	Consistent bool
}

// Indexed reports whether stores index the closed tasks that have this outcome. Most tasks
// finish, and leaving those out spares each a write.
func Indexed(outcome api.Outcome) bool { return outcome != "" && outcome != api.OutcomeFinished }

// Narrow reports whether the scope is that of an index.
func (s Scope) Narrow() bool { return s.Parent != "" || s.Open || Indexed(s.Outcome) }
