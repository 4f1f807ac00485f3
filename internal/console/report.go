package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/useby/useby/internal/console/reports"
)

type period struct {
	Value, Name string
	length      time.Duration
}

// periods are few, so that each one's report can be kept.
var periods = []period{{"1d", "Last day", 24 * time.Hour}, {"7d", "Last week", 7 * 24 * time.Hour}, {"30d", "Last 30 days", 30 * 24 * time.Hour}, {"all", "All time", 0}}

const defaultPeriod = "7d"

type reportView struct {
	reports.Status
	Built   moment
	Periods []period
	Period  string
	Problem string
}

func reportPage(r *request) (*page, error) {
	view, err := r.report(false)
	if err != nil {
		return nil, err
	}
	p := &page{Title: "Report", template: "report", data: view, refresh: time.Minute}
	if view != nil && view.Building {
		p.refresh = time.Second
	}
	return p, nil
}

func rebuildReport(r *request) error {
	_, err := r.report(true)
	if err == nil {
		r.acknowledge()
	}
	return err
}

// report returns nil if the logs cannot be read.
func (r *request) report(rebuild bool) (*reportView, error) {
	// With a launch key, the logs are read with the user's own credentials. Otherwise the API
	// says who this is, and whose tasks they may know of.
	wanted := reports.Request{AllAgents: r.console.LaunchKey != ""}
	if !wanted.AllAgents {
		agents, err := r.agents()
		if err != nil {
			return nil, err
		}
		wanted.Agents = agents.names()
	}
	if r.console.Reports == nil {
		return nil, nil
	}
	value := cmp.Or(r.FormValue("period"), defaultPeriod)
	i := slices.IndexFunc(periods, func(p period) bool { return p.Value == value })
	if i < 0 {
		return nil, invalid("The period must be 1d, 7d, 30d or all.")
	}
	wanted.Period = periods[i].length
	status := r.console.Reports.Get(wanted, rebuild)
	view := &reportView{Status: status, Built: r.moment(status.BuiltAt), Periods: periods, Period: value}
	if status.Err != nil {
		view.Problem = sentence(status.Err)
	}
	return view, nil
}
