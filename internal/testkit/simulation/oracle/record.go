package oracle

import (
	"strconv"
	"strings"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// record is one of useby's records of a task, from its registration to its outcome.
type record struct {
	task  *Task
	nonce string
	terms terms
	// view is the task as the API shows it now. events holds every event that it has shown.
	view   api.Task
	events map[string]api.Event

	// A caller's request permits something once it is stored, but obliges useby only once it is
	// acknowledged.
	cancelRequested, releaseRequested bool
	released                          bool
	renewedUntil                      time.Time
	// changedByCaller says that a caller did more than register the task.
	changedByCaller bool
	// adopted says that no sender has registered the task.
	adopted bool
	// delayedUntil is the end of the last renewal that was stored, or the last change of terms.
	delayedUntil time.Time

	// requested and created are when its first registration was sent and stored.
	requested, created time.Time
	// linked is when the record got its parent.
	linked time.Time
	stop   stop
	orphan orphan

	// firstEscalated holds when each clock first escalated.
	firstEscalated map[policy.Clock]time.Time
	// changed is when useby last learned something new about the task.
	changed time.Time
	// acknowledged is when a caller was first told that the record exists.
	acknowledged time.Time
	// attempts holds each attempt to cancel that has been committed.
	attempts         []*attempt
	refusals         map[policy.Clock]int
	atRefusal        activity
	noiseEscalations int
	removed          bool
}

// terms is the policy, deadline and parent that a task was registered with.
type terms struct {
	policy.Policy
	createdAt time.Time
	// usefulBy is the registration's own deadline, if it gave one.
	usefulBy time.Time
	parent   *Task
}

// rule returns a clock's limit and ladder, if the task has that clock.
func (t terms) rule(name policy.Clock) (policy.Rule, bool) {
	if name == policy.Orphaned {
		return t.orphanedRule(), t.parent != nil
	}
	rule, runs := t.Clocks[name]
	if name != policy.TTL || t.usefulBy.IsZero() {
		return rule, runs
	}
	if !runs {
		rule.Then = []policy.Step{{Action: policy.Cancel}}
	}
	rule.Limit = policy.Duration(t.usefulBy.Sub(t.createdAt))
	return rule, true
}

func (rec *record) open() bool { return !rec.removed && rec.view.Phase != api.PhaseClosed }

func (rec *record) eventID(n int) string { return rec.nonce + "-" + strconv.Itoa(n) }

func nonceOf(eventID string) string {
	nonce, _, _ := strings.Cut(eventID, "-")
	return nonce
}

func (o *Oracle) recordOf(view api.Task) *record { return o.byNonce[nonceOf(view.History[0].ID)] }

func (o *Oracle) newRecord(q *Request, view api.Task) *record {
	t := q.Task
	if old := t.record; old != nil && old.open() {
		o.Reportf(OneOutcome, "the record of %s was replaced while it was open", t.Name)
	}
	rec := &record{
		task: t, nonce: nonceOf(view.History[0].ID), changed: q.Sent, requested: q.Sent, created: time.Now(), adopted: q.Registration.Adopt,
		events: map[string]api.Event{}, firstEscalated: map[policy.Clock]time.Time{}, refusals: map[policy.Clock]int{},
	}
	t.record, o.byNonce[rec.nonce], o.records = rec, rec, append(o.records, rec)
	return rec
}

// stored checks and remembers the result of any write.
func (o *Oracle) stored(rec *record, view api.Task) {
	before := rec.view
	rec.view = view
	var added []api.Event
	for _, e := range view.History {
		if earlier, known := rec.events[e.ID]; !known {
			added = append(added, e)
		} else if earlier != e {
			o.Reportf(EventsLogged, "%s has two events with one id: %s and %s", rec.task.Name, earlier.Type, e.Type)
		}
		rec.events[e.ID] = e
		if _, again := rec.firstEscalated[e.Clock]; e.Type == api.EventEscalated && !again && !isNoiseEscalation(e) {
			rec.firstEscalated[e.Clock] = e.At
		}
	}
	o.checkNewEvents(rec, added)
	o.checkOrphaned(rec, added)
	if view.Phase == api.PhaseWatching {
		for _, a := range rec.attempts {
			a.active = false
		}
	}
	switch {
	case rec.removed, before.Outcome != "" && before.Outcome != view.Outcome:
		o.Reportf(OneOutcome, "%s had ended as %q, and is now %s %s", rec.task.Name, before.Outcome, view.Phase, view.Outcome)
	case before.Outcome == "" && view.Outcome != "":
		if why := o.whyOutcomeIsWrong(rec); why != "" {
			o.Reportf(OneOutcome, "%s was closed as %s, but %s", rec.task.Name, view.Outcome, why)
		}
		o.checkOrphanOutcome(rec)
	case rec.cancelRequested && view.Phase == api.PhaseWatching:
		if rec.cancelRequested = false; rec.task.Cancels < refusalsToGiveUp {
			o.Reportf(OneOutcome, "a caller's cancel of %s was dropped after %d calls", rec.task.Name, rec.task.Cancels)
		}
	}
}

// Removed records that the task's item was deleted from the store.
func (o *Oracle) Removed(t *Task) { t.record.removed = true }

// OpenTasks returns the names of the tasks whose records are open.
func (o *Oracle) OpenTasks() (names []string) {
	for _, rec := range o.records {
		if rec.open() {
			names = append(names, rec.task.Name)
		}
	}
	return names
}

// View returns the task as the API shows it now, or false if useby has no record of it.
func (t *Task) View() (api.Task, bool) {
	if t.record == nil || t.record.removed {
		return api.Task{}, false
	}
	return t.record.view, true
}
