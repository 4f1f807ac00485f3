package stats

import (
	"strings"

	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// legacyOutcomes holds back the outcomes that the first release may have got wrong. Only the
// events log says what was cancelling each task, and its rows come in any order.
type legacyOutcomes struct {
	outcomes []legacyOutcome
	cancels  []cancelEvent
}

// legacyOutcome is an outcome row, less the text that no count needs.
type legacyOutcome struct {
	task            uint64
	revision        *Revision
	created, closed int64
	row             eventlog.Outcome
}

// cancelEvent is a cancel-requested or cancel-withdrawn event.
type cancelEvent struct {
	task      uint64
	at        int64
	clock     clock
	withdrawn bool
}

func mayNeedCorrection(row *eventlog.Outcome) bool {
	return row.CancelSent == nil && row.CancelAttempts > 0 && (row.State == api.StateFailed || row.State == api.StateCanceled)
}

// add copies the row, since the scan reuses its memory.
func (d *legacyOutcomes) add(held legacyOutcome) {
	row := &held.row
	row.Subject, row.Reason, row.CreatedAt, row.ClosedAt, row.Labels = eventlog.Subject{}, "", "", "", ""
	row.Outcome, row.State = api.Outcome(strings.Clone(string(row.Outcome))), api.State(strings.Clone(string(row.State)))
	row.Clock = policy.Clock(strings.Clone(string(row.Clock)))
	for _, number := range []**int64{&row.CancelLagMs, &row.LimitMs, &row.AliveMs, &row.QuietMs} {
		if *number != nil {
			*number = new(**number)
		}
	}
	d.outcomes = append(d.outcomes, held)
}

// correct corrects each row that was held, and returns them.
func (d *legacyOutcomes) correct() []legacyOutcome {
	cancels := map[uint64][]cancelEvent{}
	for i := range d.outcomes {
		cancels[d.outcomes[i].task] = nil
	}
	for _, e := range d.cancels {
		if others, wanted := cancels[e.task]; wanted {
			cancels[e.task] = append(others, e)
		}
	}
	for i := range d.outcomes {
		d.outcomes[i].correct(cancels[d.outcomes[i].task])
	}
	return d.outcomes
}

func (d *legacyOutcome) correct(cancels []cancelEvent) {
	row := &d.row
	e := task.LegacyEnd{Outcome: row.Outcome, State: row.State, Attempts: row.CancelAttempts, Refusals: row.Refusals, Cancel: d.lastCancel(cancels)}
	if row.AliveMs != nil {
		e.Alive = task.Time(d.created + *row.AliveMs)
	}
	outcome := e.CorrectedOutcome()
	if outcome == row.Outcome {
		return
	}
	clock, keepsLimit := e.CorrectedClock(row.Clock)
	if row.Outcome, row.Clock, row.Late = outcome, clock, false; !keepsLimit {
		row.LimitMs = nil
	}
}

// lastCancel returns the last of the events before the task closed. Where the events
// log has none, the task's ttl is the one cause that the row itself can show.
func (d *legacyOutcome) lastCancel(cancels []cancelEvent) (last task.Event) {
	for _, e := range cancels {
		if e.at > d.closed || task.Time(e.at) <= last.At {
			continue
		}
		if last = (task.Event{Type: api.EventCancelRequested, At: task.Time(e.at)}); e.withdrawn {
			last.Type = api.EventCancelWithdrawn
		}
		if e.clock != noClock {
			last.Clock = clockNames[e.clock]
		}
	}
	if last.Type == "" && d.row.LimitMs != nil {
		return task.Event{Type: api.EventCancelRequested, At: task.Time(d.created + *d.row.LimitMs), Clock: policy.TTL}
	}
	return last
}
