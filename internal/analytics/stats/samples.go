package stats

import (
	"github.com/useby/useby/internal/analytics/survival"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// clock is an index into policy.Clocks(), which takes less memory than a name.
type clock int8

const (
	ttl clock = iota
	submitted
	working
	inputRequired
	authRequired
	idle
	// orphaned has no samples. Its limit is how long work is still wanted, which no log shows.
	orphaned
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

// MeasuresStays reports whether a clock gives one sample per stay instead of one per
// task. A stay is one continuous period in the clock's state.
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

// samples holds one clock's elapsed time when each task or stay was last seen.
type samples struct {
	// ended holds those that ended normally, expired those that this clock cancelled, and
	// censored all the others.
	ended, expired, censored []int64
}

func (s *samples) add(ms int64, ended, expired bool) {
	switch {
	case ended:
		s.ended = append(s.ended, ms)
	case expired:
		s.expired = append(s.expired, ms)
	default:
		s.censored = append(s.censored, ms)
	}
}

// curve estimates the survival curve. worstLag is the longest delay of a cancel.
//
// The looks at a deadline all run slightly late. They find some tasks ended, and
// cancel the rest. If cancelled tasks left the at-risk count at once, those endings
// would count against a shrinking number, and the curve would drop sharply at the
// limit. So cancelled tasks stay at risk until all those looks are over, or for 10%
// longer at most.
func (s *samples) curve(worstLag int64) survival.Curve {
	for _, ms := range s.expired {
		s.censored = append(s.censored, ms+min(2*worstLag, ms/10))
	}
	return survival.Estimate(s.ended, s.censored).Supported()
}

// sampleOutcome adds a closed task to the clocks that measure whole tasks. Only a
// completed task counts as ended. A quick failure says nothing about how long the work
// takes, and would shorten the limit for the tasks that succeed.
func (g *Group) sampleOutcome(row *eventlog.Outcome, expired clock) {
	completed := row.Outcome == api.OutcomeFinished && row.State == api.StateCompleted
	g.samples[idle].add(row.MaxIdleMs, completed, expired == idle)
	if row.Adopted {
		// Its start time is unknown, and adoption is biased towards long tasks.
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

// sampleStay adds the stay that an event ends. The stay counts as ended if the task
// moved to any open state, asked a new question or completed.
func (g *Group) sampleStay(row *eventlog.Event, c clock) {
	ended := row.Type != api.EventClosed || row.State == api.StateCompleted
	g.samples[c].add(*row.StayedMs, ended, indexOf(row.Clock) == c)
}

// sampleOpenTask adds a task that is still open at the end of the logs. It is censored
// at that time, not at its last row: a look that sees no change writes no row, but a
// look that saw it end would have. Using its last row would bias the estimate towards
// quick tasks.
func (g *Group) sampleOpenTask(t *taskSummary, horizon int64) {
	g.samples[ttl].add(max(horizon-t.created, 0), false, false)
	if t.stay != noClock {
		g.samples[t.stay].add(horizon-t.changed, false, false)
	}
}

// progressing reports whether an expired task had been working, and changed in the
// last 10% of its life.
func progressing(row *eventlog.Outcome) bool {
	if row.AliveMs == nil || row.QuietMs == nil || row.WorkingMs == 0 {
		return false
	}
	return *row.AliveMs-*row.QuietMs >= row.DurationMs-row.DurationMs/10
}
