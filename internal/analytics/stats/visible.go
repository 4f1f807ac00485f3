package stats

import (
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/core/eventlog"
)

// visibleRows is a logscan.Sink that passes on the rows of the agents that a reader may see.
type visibleRows struct {
	next    logscan.Sink
	visible func(agent string) bool
	horizon time.Time
}

func (v *visibleRows) keeps(row *eventlog.Subject, times logscan.Times) bool {
	if !v.visible(row.Agent) {
		return false
	}
	if at := time.UnixMilli(times.At).UTC(); at.After(v.horizon) {
		v.horizon = at
	}
	return true
}

func (v *visibleRows) Outcome(row *eventlog.Outcome, times logscan.Times) {
	if v.keeps(&row.Subject, times) {
		v.next.Outcome(row, times)
	}
}

func (v *visibleRows) Event(row *eventlog.Event, times logscan.Times) {
	if v.keeps(&row.Subject, times) {
		v.next.Event(row, times)
	}
}

// coverage replaces that of the scan. All agents share the files, so their number, their
// damage and the time of their last row would say something about the others.
func (v *visibleRows) coverage() logscan.Coverage {
	return logscan.Coverage{Horizon: v.horizon, Skipped: []logscan.Skipped{}}
}

// policies returns the name of every policy that has been counted.
func (a *aggregator) policies() map[string]bool {
	names := map[string]bool{}
	for _, g := range a.groups {
		names[g.Policy] = true
	}
	return names
}
