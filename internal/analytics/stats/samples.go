package stats

import (
	"github.com/useby/useby/internal/analytics/survival"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// clock is a place in policy.Clocks(), which is cheaper to keep than a name.
type clock int8

const (
	ttl clock = iota
	submitted
	working
	inputRequired
	authRequired
	idle
	clockCount

	noClock clock = -1
)

var clockNames = policy.Clocks()

func indexOf(name policy.Clock) clock {
	for i, known := range clockNames {
		if name == known {
			return clock(i)
		}
	}
	return noClock
}

// MeasuresStays reports whether a clock is read once for each stay in its state, and
// not once for each task.
func MeasuresStays(name policy.Clock) bool { return indexOf(name).measuresStays() }

func (c clock) measuresStays() bool { return c == submitted || c.waits() }
func (c clock) waits() bool         { return c == inputRequired || c == authRequired }

// stayClock returns the clock that times a stay in a state, and has the same name.
func stayClock(state api.State) clock {
	if c := indexOf(policy.Clock(state)); c.measuresStays() {
		return c
	}
	return noClock
}

// samples holds what one clock read when each task or stay was last seen.
type samples struct {
	// ended holds those that came to their natural end, cut those that this clock
	// cancelled, and censored all the others.
	ended, expired, censored []int64
}

func (r *samples) add(reading int64, ended, cut bool) {
	switch {
	case ended:
		r.ended = append(r.ended, reading)
	case cut:
		r.expired = append(r.expired, reading)
	default:
		r.censored = append(r.censored, reading)
	}
}

// curve estimates from the readings, given the worst lateness of a cancel.
//
// The look at a deadline finds some tasks ended and cancels the rest, each a little
// late. Taken in order of that lateness, the ended would seem to keep ending among
// ever fewer that run, and the curve would plunge at the limit. So the cancelled
// stay in the count until all those looks are over, or for a tenth longer at most.
func (r *samples) curve(worstLag int64) survival.Curve {
	for _, reading := range r.expired {
		r.censored = append(r.censored, reading+min(2*worstLag, reading/10))
	}
	return survival.Estimate(r.ended, r.censored).Supported()
}

// sampleOutcome takes the readings of the clocks that time a whole task. Only
// completing counts as ending: a quick failure says nothing of how long the work
// takes, and would shorten the limit for the tasks that succeed.
func (g *Group) sampleOutcome(row *eventlog.Outcome, expired clock) {
	completed := row.Outcome == api.OutcomeFinished && row.State == api.StateCompleted
	g.samples[idle].add(row.MaxIdleMs, completed, expired == idle)
	if row.Adopted {
		// Its start is unknown, and only tasks that lasted were there to be adopted.
		return
	}
	g.samples[working].add(row.WorkingMs, completed, expired == working)
	age := row.DurationMs
	if !row.State.Terminal() && row.AliveMs != nil {
		age = *row.AliveMs
	} else if row.State == api.StateUnknown {
		age = 0
	}
	g.samples[ttl].add(age, completed, expired == ttl)
}

// sampleStay takes the reading of a stay that an event ends. Moving on to any open
// state is an answer, as is a new question or completing.
func (g *Group) sampleStay(row *eventlog.Event, c clock) {
	ended := row.Type != api.EventClosed || row.State == api.StateCompleted
	g.samples[c].add(*row.StayedMs, ended, indexOf(row.Clock) == c)
}

// sampleOpenTask takes the readings of a task that is open where the logs end. A look
// that sees no change writes no row, but one that saw the task end would have. To
// censor it at its last row would drop just the slow tasks, and keep the quick.
func (g *Group) sampleOpenTask(t *taskSummary, horizon int64) {
	g.samples[ttl].add(max(horizon-t.created, 0), false, false)
	if t.stay != noClock {
		g.samples[t.stay].add(horizon-t.changed, false, false)
	}
}

// progressing reports whether an expired task was at work, and showed a change in
// the last tenth of its life.
func progressing(row *eventlog.Outcome) bool {
	if row.AliveMs == nil || row.QuietMs == nil || row.WorkingMs == 0 {
		return false
	}
	return *row.AliveMs-*row.QuietMs >= row.DurationMs-row.DurationMs/10
}
