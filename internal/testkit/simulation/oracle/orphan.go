package oracle

import (
	"fmt"
	"slices"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// stop is the stop of a task: when a reply showed it to useby, and when useby stored that.
type stop struct{ seen, stored time.Time }

// orphan is what useby has done about the stop of a record's parent.
type orphan struct {
	// noticed is when the API first showed the orphaned clock running. since is when useby had
	// then last seen the parent stopped.
	noticed, since time.Time
	// events holds the types of the clock's events so far.
	events []api.EventType
}

// orphanedRule returns the orphaned clock of a task that has a parent.
func (t terms) orphanedRule() policy.Rule {
	if rule, named := t.Clocks[policy.Orphaned]; named {
		return rule
	}
	if t.Durable {
		return policy.Rule{Then: []policy.Step{{Action: policy.Escalate}}}
	}
	return policy.Rule{Then: []policy.Step{{Action: policy.Cancel}}}
}

func endsInCancel(rule policy.Rule) bool { return rule.Then[len(rule.Then)-1].Action == policy.Cancel }

// noteStop records the stop of a task, if this write closes it after a reply that showed one.
func (rec *record) noteStop(s *Session, view api.Task) {
	if s.reading == nil || !rec.open() || view.Phase != api.PhaseClosed {
		return
	}
	if state := rec.task.history[s.reading.index].State; state == api.StateCanceled || state == api.StateFailed || state == api.StateRejected {
		rec.stop = stop{seen: s.replied, stored: time.Now()}
		rec.task.stops = append(rec.task.stops, rec.stop)
	}
}

// orphanedFor returns the highest value that the orphaned clock may show, and whether it runs.
// A parent that is deleted and registered again is seen stopped twice, and either time may count.
func (rec *record) orphanedFor() (shows time.Duration, runs bool) {
	if parent := rec.terms.parent; parent != nil && len(parent.stops) > 0 {
		return time.Since(parent.stops[0].seen), true
	}
	return 0, false
}

// whyNoOrphan returns why the orphaned clock may not take a step now, or "" if it may. last says
// that the step is the ladder's cancel.
func (o *Oracle) whyNoOrphan(rec *record, last bool) string {
	shows, runs := rec.orphanedFor()
	switch rule := rec.terms.orphanedRule(); {
	case rec.terms.parent == nil:
		return "it has no parent"
	case !runs:
		return fmt.Sprintf("its parent, %s, was not stopped", rec.terms.parent.Name)
	case !last:
		return o.whyStepsRemain(rec, policy.Orphaned, policy.Rule{Limit: rule.Limit, Then: []policy.Step{{}}}, shows)
	case !endsInCancel(rule):
		return "its ladder has no cancel"
	default:
		return o.whyStepsRemain(rec, policy.Orphaned, rule, shows)
	}
}

// checkOrphanCommit checks an attempt that names the orphaned clock. That another clock could
// have cancelled the task is no excuse.
func (o *Oracle) checkOrphanCommit(a *attempt) {
	if why := o.whyNoOrphan(a.record, true); a.clock == policy.Orphaned && why != "" {
		o.Reportf(OrphansFollow, "%s was cancelled as an orphan, but %s", a.record.task.Name, why)
	}
}

// checkOrphaned checks what one write says of a record's orphaned clock.
func (o *Oracle) checkOrphaned(rec *record, added []api.Event) {
	if !rec.view.OrphanedAt.IsZero() && rec.orphan.noticed.IsZero() {
		rec.orphan.noticed = time.Now()
		if _, runs := rec.orphanedFor(); runs {
			stops := rec.terms.parent.stops
			rec.orphan.since = stops[len(stops)-1].seen
		} else {
			o.Reportf(OrphansFollow, "%s is shown as an orphan, but %s", rec.task.Name, o.whyNoOrphan(rec, false))
		}
	}
	for _, e := range added {
		if e.Clock != policy.Orphaned {
			continue
		}
		rec.orphan.events = append(rec.orphan.events, e.Type)
		if why := o.whyEventIsEarly(rec, e.Type); why != "" {
			o.Reportf(OrphansFollow, "%s has a %s event as an orphan, but %s", rec.task.Name, e.Type, why)
		}
	}
}

func (o *Oracle) whyEventIsEarly(rec *record, kind api.EventType) string {
	switch {
	case kind == api.EventWouldCancel, kind == api.EventCancelHeld, kind == api.EventCancelRequested:
		return o.whyNoOrphan(rec, true)
	case slices.ContainsFunc(rec.attempts, func(a *attempt) bool { return a.clock == policy.Orphaned }):
		// It may tell how that attempt went, under a policy that has changed since.
		return ""
	case kind == api.EventClosed:
		return "that clock never cancelled it"
	}
	return o.whyNoOrphan(rec, false)
}
