package stats

import (
	"context"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/shared/api"
)

// Selection says which tasks to count. The zero value selects all.
type Selection struct {
	logscan.Window
	Filter Filter `json:"filter,omitzero"`
	// Visible, if set, says which agents the reader may know about. Unlike Filter, it makes
	// the whole result independent of the rows of any other agent.
	Visible func(agent string) bool `json:"-"`
	// MaxTasks, if set, bounds memory. Read returns ErrTooLarge if more tasks are selected.
	MaxTasks int `json:"-"`
}

// Filter selects the tasks that match all of its fields that are set.
type Filter struct {
	Agent  string          `json:"agent,omitempty"`
	Policy string          `json:"policy,omitempty"`
	Labels api.LabelFilter `json:"label,omitzero"`
}

// String lists the filter's conditions for people, as in "agent quotes, label tier=gold".
func (f Filter) String() string {
	var terms []string
	if f.Agent != "" {
		terms = append(terms, "agent "+f.Agent)
	}
	if f.Policy != "" {
		terms = append(terms, "policy "+f.Policy)
	}
	for _, pair := range f.Labels.Pairs() {
		terms = append(terms, "label "+pair)
	}
	return strings.Join(terms, ", ")
}

// selects reports whether the filter keeps a group. A task can move to another policy, so
// dropping rows by their policy would leave it open for ever under the first.
func (f Filter) selects(g *Group) bool { return f.Policy == "" || g.Policy == f.Policy }

// rowFilter is a logscan.Sink that passes on the rows of the selected agent and labels.
type rowFilter struct {
	next  logscan.Sink
	agent string
	// labeled holds the registrations that have the labels, or is nil if none are required.
	labeled map[string]bool
	// partial holds the policies of the rows that were dropped.
	partial map[string]bool
}

// registrationOf returns the start of a row's event id. A task that is registered again keeps
// its id, but not that, and may have other labels.
func registrationOf(row *eventlog.Subject) string {
	nonce, _, _ := strings.Cut(row.EventID, "-")
	return nonce
}

func (f *rowFilter) keeps(row *eventlog.Subject) bool {
	if (f.agent == "" || row.Agent == f.agent) && (f.labeled == nil || f.labeled[registrationOf(row)]) {
		return true
	}
	if !f.partial[row.Policy] {
		f.partial[strings.Clone(row.Policy)] = true
	}
	return false
}

func (f *rowFilter) Outcome(row *eventlog.Outcome, times logscan.Times) {
	if f.keeps(&row.Subject) {
		f.next.Outcome(row, times)
	}
}

func (f *rowFilter) Event(row *eventlog.Event, times logscan.Times) {
	if f.keeps(&row.Subject) {
		f.next.Event(row, times)
	}
}

// labelFinder is a logscan.Sink that collects the registrations that have some labels.
type labelFinder struct {
	wanted api.LabelFilter
	found  map[string]bool
}

func (f labelFinder) Outcome(row *eventlog.Outcome, _ logscan.Times) {
	f.check(&row.Subject, row.Labels)
}

func (f labelFinder) Event(row *eventlog.Event, _ logscan.Times) { f.check(&row.Subject, row.Labels) }

func (f labelFinder) check(row *eventlog.Subject, column string) {
	var labels map[string]string
	if id := registrationOf(row); column != "" && !f.found[id] && json.Unmarshal([]byte(column), &labels) == nil && f.wanted.Matches(labels) {
		f.found[strings.Clone(id)] = true
	}
}

// scan gives the sink the rows of the selected agent and labels, and returns the policies
// that have other tasks too. Only a task's first and last rows hold its labels, and rows
// come in any order, so a filter on labels reads the logs twice.
func (s Selection) scan(ctx context.Context, source logscan.Source, sink logscan.Sink, progress logscan.Progress) (_ logscan.Coverage, partial map[string]bool, _ error) {
	rows, lastPass := &rowFilter{next: sink, agent: s.Filter.Agent, partial: map[string]bool{}}, progress
	if s.Filter.Labels != (api.LabelFilter{}) {
		rows.labeled = map[string]bool{}
		firstPass := func(done, total int) { progress(done/2, total) }
		lastPass = func(done, total int) { progress((total+done)/2, total) }
		if _, err := logscan.Scan(ctx, source, s.Window, labelFinder{s.Filter.Labels, rows.labeled}, firstPass); err != nil {
			return logscan.Coverage{}, nil, err
		}
	}
	coverage, err := logscan.Scan(ctx, source, s.Window, rows, lastPass)
	return coverage, rows.partial, err
}
