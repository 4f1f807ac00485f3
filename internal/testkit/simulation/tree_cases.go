package simulation

import (
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// The cases of a tree that some run must reach.
const (
	childFirst         = "a child is registered before its parent"
	childLate          = "a child is registered after its parent's stop"
	linkedByRepeat     = "a repeat links a parent"
	linkedByTakeover   = "a takeover links a parent"
	linkCrossesStop    = "a link and its parent's stop cross"
	senderContinues    = "a sender with a parent continues an older task"
	newParent          = "a task is registered again with another parent"
	toldByCascade      = "a cascade tells a child"
	toldDuringCancel   = "a cascade tells a child that is being cancelled"
	cascadeContinues   = "a cascade needs another page"
	cascadePostponed   = "a cascade fails and is tried again"
	grandchildOrphaned = "a stop reaches a grandchild"
	ownAncestorStopped = "a task that is its own ancestor is stopped"
	parentUnknown      = "a child closes, and its parent was never registered"
	parentRefuses      = "the parent of an open child refuses a cancel"
	orphanEvent        = "an orphan has the event "
	orphanChanged      = "an orphan's caller asks to "
	parentClosedAs     = "the parent of an open child closes as "
	parentEndedAs      = "the parent of an open child finishes as "
)

// countTreeCases counts what a stored write shows. before is nil if the write created the record.
func (j *job) countTreeCases(t *agentTask, before, after *task.Record) {
	if before == nil {
		before = &task.Record{}
	}
	if after.Parent != nil {
		j.countChildCases(t, before, after)
	}
	if before.Cascading() && after.Cascading() && before.Due != after.Due {
		j.countIf(before.Cascade != after.Cascade, cascadeContinues)
		j.countIf(before.Cascade == after.Cascade, cascadePostponed)
	}
	if j.plan.tree && before.Open() && j.hasOpenChild(t) {
		j.countIf(after.Counts.Refusals > before.Counts.Refusals, parentRefuses)
		j.countIf(!after.Open(), parentClosedAs+string(after.End.Outcome))
		j.countIf(after.End.Outcome == api.OutcomeFinished, parentEndedAs+string(after.State()))
	}
}

func (j *job) countChildCases(t *agentTask, before, after *task.Record) {
	parent := j.tasks[after.Parent.ID()]
	created, orphaned := before.Nonce != after.Nonce, before.ParentStop.At == 0 && after.ParentStop.At != 0
	parentView, parentStored := parent.View()
	j.countIf(created && !parentStored && parent.planned, childFirst)
	j.countIf((created || before.Parent == nil) && after.ParentStop.At == 0 && parentView.State.Stopped(), linkCrossesStop)
	j.countIf(created && orphaned, childLate)
	j.countIf(created && before.Parent != nil && before.Parent.ID() != parent.id, newParent)
	j.countIf(!created && before.Parent == nil && before.Adopted, linkedByTakeover)
	j.countIf(!created && before.Parent == nil && !before.Adopted, linkedByRepeat)
	j.countIf(orphaned && after.ParentStop.By != parent.id, grandchildOrphaned)
	j.countIf(before.Open() && !after.Open() && !parent.planned, parentUnknown)
	j.countIf(before.Open() && after.Stopped() && j.isOwnAncestor(t), ownAncestorStopped)
	if j.request == nil && onlyTells(before, after) {
		j.count(toldByCascade)
		j.countIf(after.Cancel.Lease != 0, toldDuringCancel)
	}
	if j.request != nil && before.ParentStop.At != 0 {
		j.count(orphanChanged + string(j.request.Verb))
	}
}

func (s *simulator) hasOpenChild(parent *agentTask) bool {
	for _, t := range s.tasks {
		if view, _ := t.View(); t != parent && view.Parent != nil && view.Parent.ID == parent.id && view.Phase != api.PhaseClosed {
			return true
		}
	}
	return false
}

func (s *simulator) isOwnAncestor(t *agentTask) bool {
	ancestor := t.parent
	for n := len(s.tasks); n > 0 && ancestor != nil && ancestor != t; n-- {
		ancestor = ancestor.parent
	}
	return ancestor == t
}

func (s *simulator) countIf(occurred bool, what string) {
	if occurred {
		s.count(what)
	}
}
