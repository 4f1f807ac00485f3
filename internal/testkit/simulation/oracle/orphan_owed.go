package oracle

import (
	"slices"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	// firstLook is the longest from a registration to its first look.
	firstLook = 3 * time.Second
	// resumeNoticed is the longest that a held cancel takes to notice a resume.
	resumeNoticed = 45 * time.Second
	// wakeupRounding is how late the wake-up of a routine look can be. A task that is due already
	// gets no other when it becomes an orphan.
	wakeupRounding = time.Second
	// recovery is how long the effects of a fault can last: an invocation, the longest backoff of
	// a cancel, and then a scheduled sweep.
	recovery = 2*time.Minute + 5*time.Minute + time.Minute
)

// The checks that apply only to some records. A run counts how often each did.
const (
	NoticeTimed = "the news of a parent's stop is timed"
	LookChecked = "a look at a child follows a stop that it was not told of"
	LadderTimed = "an orphan's ladder is timed"
)

// unnoticedStop returns the stop of an open record's parent, if the record does not show it yet.
// Once the parent's record is deleted, it is like one that was never registered.
func (rec *record) unnoticedStop() (stop, bool) {
	parent := rec.terms.parent
	if !rec.open() || !rec.orphan.noticed.IsZero() || parent == nil || parent.record == nil || parent.record.removed {
		return stop{}, false
	}
	return parent.record.stop, !parent.record.stop.stored.IsZero()
}

// checkOrphanIsNotLate runs before each write to a record. Every record is written again until
// it closes, so whatever is overdue is found without a timer.
func (o *Oracle) checkOrphanIsNotLate(rec *record) {
	if due, applies := o.noticeDue(rec); applies {
		if o.Applied(NoticeTimed); time.Now().After(due) {
			o.Reportf(OrphansFollow, "%s was not told of its parent's stop for %s, with no fault in the way",
				rec.task.Name, time.Since(rec.terms.parent.record.stop.stored))
		}
	}
	if due, applies := o.lastStepDue(rec); applies {
		if o.FaultsEnd.IsZero() {
			o.Applied(LadderTimed)
		}
		if time.Now().After(due) {
			o.Reportf(OrphansFollow, "the last step of the orphan %s is %s late, and its agent is healthy", rec.task.Name, time.Since(due))
		}
	}
}

// noticeDue returns when a record must show its parent's stop, in a run without faults.
func (o *Oracle) noticeDue(rec *record) (due time.Time, applies bool) {
	stop, unnoticed := rec.unnoticedStop()
	if !unnoticed || !o.FaultsEnd.IsZero() {
		return time.Time{}, false
	}
	if rec.linked.Before(stop.seen) {
		// At worst, each child takes a wake-up of its own.
		return stop.stored.Add(time.Duration(rec.terms.parent.children) * o.Lateness), true
	}
	// The link and the stop may have crossed. Then only a look finds it, and an agent can delay that.
	// Without queues, a routine look may wait for a second scheduled sweep.
	return latest(stop.stored, rec.linked).Add(firstLook + 2*o.Lateness), rec.task.Healthy
}

// checkStopIsNoticed checks a write that began after a given time, and had no failed read before
// it. Whatever else has gone wrong, it must show any stop that was stored by then.
func (o *Oracle) checkStopIsNoticed(rec *record, began time.Time, view api.Task) (applies bool) {
	stop, unnoticed := rec.unnoticedStop()
	if !unnoticed || !stop.stored.Before(began) {
		return false
	}
	if view.OrphanedAt.IsZero() {
		o.Reportf(OrphansFollow, "%s was saved as no orphan %s after its parent's stop", rec.task.Name, time.Since(stop.stored))
	}
	return true
}

// owesLastStep reports whether a record is an orphan whose ladder has yet to end, with nothing in
// its way. A healthy agent obeys a cancel, so that step ends only when the record closes.
func (o *Oracle) owesLastStep(rec *record) bool {
	t := rec.task
	switch {
	case rec.orphan.since.IsZero(), !t.Healthy:
		return false
	case !endsInCancel(rec.terms.orphanedRule()):
		return !slices.Contains(rec.orphan.events, api.EventEscalated)
	case rec.terms.Shadow:
		return !slices.Contains(rec.orphan.events, api.EventWouldCancel)
	}
	return t.duplicate == nil && !o.pauses[t.Agent].stored
}

// lastStepDue returns when an orphan's ladder must have ended, if it were to start again at the
// last thing that could delay it.
func (o *Oracle) lastStepDue(rec *record) (due time.Time, applies bool) {
	if !rec.open() || !o.owesLastStep(rec) {
		return time.Time{}, false
	}
	rule := rec.terms.orphanedRule()
	due = latest(rec.orphan.since.Add(time.Duration(rule.Limit)), rec.orphan.noticed, rec.delayedUntil,
		o.pauses[rec.task.Agent].changed.Add(resumeNoticed), o.FaultsEnd.Add(recovery)).Add(wakeupRounding)
	for _, step := range rule.Then {
		due = due.Add(time.Duration(step.Grant) + o.Lateness + o.Skew)
	}
	return due, true
}

// checkOrphanOutcome checks the outcome that a record has just been given.
func (o *Oracle) checkOrphanOutcome(rec *record) {
	otherCause := slices.ContainsFunc(rec.attempts, func(a *attempt) bool { return a.clock != policy.Orphaned })
	// A caller's cancel can be given up before any clock takes its step.
	leftToClocks := len(rec.attempts) == 0 && !rec.cancelRequested && !o.pauses[rec.task.Agent].ever
	switch view := rec.view; {
	case view.Outcome == api.OutcomeAbandoned && leftToClocks && o.owesLastStep(rec):
		o.Reportf(OrphansFollow, "the orphan %s was abandoned before its last step", rec.task.Name)
	case view.Outcome == api.OutcomeExpired && !otherCause && view.Clock != policy.Orphaned:
		o.Reportf(OrphansFollow, "%s was cancelled as an orphan, and its outcome names the %s clock", rec.task.Name, view.Clock)
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
