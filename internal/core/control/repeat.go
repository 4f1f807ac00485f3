package control

import (
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// registerAction is what a registration does to the record that its task already has.
type registerAction int

const (
	create      registerAction = iota // start the task's first record
	keep                              // return the old record, which may gain a parent (see Record.Link)
	checkRepeat                       // return the old record, or a conflict if the policy, deadline or parent differs
	takeOver                          // give the old record the registration's policy and deadline
	replace                           // start a new record in place of the old one
)

// oldRecord is the kind of record that the task already has.
type oldRecord int

const (
	none          oldRecord = iota
	dropped                 // useby stopped watching a task that may still be running
	adoptedOpen             // useby found the task itself, and is watching it
	adoptedClosed           // useby found the task itself, and saw it end
	registered              // a caller registered the task, which is open or was seen to end
)

// registerActions has a row for each kind of old record, and a column for each kind of
// registration.
var registerActions = [...]struct{ plain, once, adopt registerAction }{
	none:          {create, create, create},
	dropped:       {replace, keep, keep},
	adoptedOpen:   {takeOver, takeOver, keep},
	adoptedClosed: {keep, keep, keep},
	registered:    {checkRepeat, keep, keep},
}

func actionFor(old *task.Record, reg api.Registration) registerAction {
	row := registerActions[kindOf(old)]
	switch {
	case reg.Adopt:
		return row.adopt
	case reg.Once:
		return row.once
	}
	return row.plain
}

// mayGiveParent reports whether a registration's parent counts. An old record can gain one only
// from the sender that started its task, and a repeat must show that with its createdAt.
func mayGiveParent(action registerAction, old *task.Record, reg api.Registration) bool {
	switch action {
	case keep:
		return !reg.Adopt && !reg.CreatedAt.IsZero() && !old.Predates(reg)
	case takeOver:
		return !old.Predates(reg)
	}
	return true
}

func kindOf(old *task.Record) oldRecord {
	switch {
	case old == nil:
		return none
	case old.Dropped():
		return dropped
	case old.Adopted && old.Open():
		return adoptedOpen
	case old.Adopted:
		return adoptedClosed
	}
	return registered
}
