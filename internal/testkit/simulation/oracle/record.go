package oracle

import (
	"strconv"
	"strings"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// watch is one of useby's records of a task, from its registration to its outcome.
type watch struct {
	task  *Task
	nonce string
	terms terms
	// view is the task as the API shows it now, and events all that it has shown.
	view   api.Task
	events map[string]api.Event

	// A caller's wish allows something once it is stored, and binds useby once it is
	// acknowledged.
	cancelAsked, releaseAsked bool
	released                  bool
	renewedUntil              time.Time
	// meddled says that a caller did more than register the task.
	meddled bool

	// warned holds when each clock first escalated.
	warned map[policy.Clock]time.Time
	// changed is when useby last learned something new about the task.
	changed time.Time
	// acknowledged is when a caller was first told that the record exists.
	acknowledged time.Time
	// attempts holds each attempt to cancel that has been committed.
	attempts  []*attempt
	refusals  map[policy.Clock]int
	atRefusal activity
	noiseTold int
	removed   bool
}

// terms is what a task's sender was promised.
type terms struct {
	policy.Policy
	createdAt time.Time
	// usefulBy is the registration's own deadline, if it gave one.
	usefulBy time.Time
}

// rule returns a clock's limit and ladder, if the task has that clock.
func (t terms) rule(name policy.Clock) (policy.Rule, bool) {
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

func (w *watch) open() bool { return !w.removed && w.view.Phase != api.PhaseClosed }

func (w *watch) eventID(n int) string { return w.nonce + "-" + strconv.Itoa(n) }

func nonceOf(eventID string) string {
	nonce, _, _ := strings.Cut(eventID, "-")
	return nonce
}

func (o *Oracle) watchOf(view api.Task) *watch { return o.byNonce[nonceOf(view.History[0].ID)] }

func (o *Oracle) begin(q *Request, view api.Task) *watch {
	t := q.Task
	if old := t.watch; old != nil && old.open() {
		o.Broken(OneOutcome, "the record of %s was replaced while it was open", t.Name)
	}
	w := &watch{
		task: t, nonce: nonceOf(view.History[0].ID), changed: q.Sent,
		events: map[string]api.Event{}, warned: map[policy.Clock]time.Time{}, refusals: map[policy.Clock]int{},
	}
	t.watch, o.byNonce[w.nonce], o.watches = w, w, append(o.watches, w)
	return w
}

// stored takes in what any write made of a record.
func (o *Oracle) stored(w *watch, view api.Task) {
	before := w.view
	w.view = view
	var news []api.Event
	for _, e := range view.History {
		if earlier, known := w.events[e.ID]; !known {
			news = append(news, e)
		} else if earlier != e {
			o.Broken(EventsLogged, "%s has two events with one id: %s and %s", w.task.Name, earlier.Type, e.Type)
		}
		w.events[e.ID] = e
		if _, again := w.warned[e.Clock]; e.Type == api.EventEscalated && !again && !aboutNoise(e) {
			w.warned[e.Clock] = e.At
		}
	}
	o.judgeNews(w, news)
	if view.Phase == api.PhaseWatching {
		for _, a := range w.attempts {
			a.underWay = false
		}
	}
	switch {
	case w.removed, before.Outcome != "" && before.Outcome != view.Outcome:
		o.Broken(OneOutcome, "%s had ended as %q, and is now %s %s", w.task.Name, before.Outcome, view.Phase, view.Outcome)
	case before.Outcome == "" && view.Outcome != "":
		if lie := o.disprove(w); lie != "" {
			o.Broken(OneOutcome, "%s was closed as %s, but %s", w.task.Name, view.Outcome, lie)
		}
	case w.cancelAsked && view.Phase == api.PhaseWatching:
		if w.cancelAsked = false; w.task.Cancels < refusalsToGiveUp {
			o.Broken(OneOutcome, "a caller's cancel of %s was dropped after %d calls", w.task.Name, w.task.Cancels)
		}
	}
}

// Removed says that the task's item was deleted from the store.
func (o *Oracle) Removed(t *Task) { t.watch.removed = true }

// Watching returns the names of the tasks whose records are open.
func (o *Oracle) Watching() (names []string) {
	for _, w := range o.watches {
		if w.open() {
			names = append(names, w.task.Name)
		}
	}
	return names
}

// Shown returns the task as the API shows it now, unless useby has no record of it.
func (t *Task) Shown() (api.Task, bool) {
	if t.watch == nil || t.watch.removed {
		return api.Task{}, false
	}
	return t.watch.view, true
}
