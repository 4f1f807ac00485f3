// Package report summarises the logs, as numbers and as an HTML page.
package report

import (
	"cmp"
	"slices"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/shared/policy"
)

// Report summarises the outcomes of the selected tasks.
type Report struct {
	stats.Selection
	logscan.Coverage
	// Keep is the fraction of tasks that should finish within a suggested limit.
	Keep  float64 `json:"keep"`
	Total Counts  `json:"total"`
	// Agents and Groups are sorted by their number of tasks, largest first.
	Agents   []Agent   `json:"agents"`
	Groups   []Group   `json:"groups"`
	Periods  []Period  `json:"periods"`
	Renewals []Renewal `json:"renewals"`

	yaml string
}

// Counts summarises a set of tasks.
type Counts struct {
	Tasks int `json:"tasks"`
	Open  int `json:"open"`
	stats.Outcomes
	// Asked counts the tasks that useby tried to cancel. Refused counts those that the
	// agent refused at least once.
	Asked   int `json:"asked"`
	Refused int `json:"refused"`
	// CancelLag is from a deadline to the first CancelTask, and Late from a use-by
	// time to the end of a task that finished after it.
	CancelLag Spread  `json:"cancelLag"`
	Late      Spread  `json:"late"`
	Orphans   Orphans `json:"orphans"`
}

// Spread summarises a set of durations.
type Spread struct {
	Count    int   `json:"count"`
	MedianMs int64 `json:"medianMs"`
	P99Ms    int64 `json:"p99Ms"`
	WorstMs  int64 `json:"worstMs"`
}

// Agent is one agent's tasks, under every policy.
type Agent struct {
	Agent string `json:"agent"`
	Counts
}

// Group is one agent's tasks under one policy.
type Group struct {
	Agent  string `json:"agent"`
	Policy string `json:"policy"`
	Counts
	// ExpiredBy counts the tasks that each clock cancelled. WouldCancel counts those that
	// it would have cancelled without shadow mode.
	ExpiredBy   map[policy.Clock]int `json:"expiredBy"`
	WouldCancel map[policy.Clock]int `json:"wouldCancel"`
	Advice      []advice.Advice      `json:"advice"`

	stats *stats.Group
}

// Renewal counts the renewals that had one cause.
type Renewal struct {
	stats.Renewal
	Count int `json:"count"`
}

// New builds a report. Its advice is for limits within which the fraction keep of
// tasks finish.
func New(t *stats.Stats, keep float64) *Report {
	r := &Report{
		Selection: t.Selection, Coverage: t.Coverage, Keep: keep, Total: count(t.Groups...),
		Agents: []Agent{}, Groups: []Group{}, Periods: periods(t.Minutes), Renewals: []Renewal{}, yaml: advice.YAML(t, keep),
	}
	byAgent := map[string][]*stats.Group{}
	for _, g := range t.Groups {
		byAgent[g.Agent] = append(byAgent[g.Agent], g)
		r.Groups = append(r.Groups, group(g, keep))
	}
	for name, groups := range byAgent {
		r.Agents = append(r.Agents, Agent{name, count(groups...)})
	}
	for cause, n := range t.Renewals {
		r.Renewals = append(r.Renewals, Renewal{cause, n})
	}
	slices.SortStableFunc(r.Groups, func(a, b Group) int { return b.Tasks - a.Tasks })
	slices.SortFunc(r.Agents, func(a, b Agent) int { return cmp.Or(b.Tasks-a.Tasks, cmp.Compare(a.Agent, b.Agent)) })
	slices.SortFunc(r.Renewals, func(a, b Renewal) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Clock, b.Clock), cmp.Compare(a.Reason, b.Reason))
	})
	return r
}

func group(g *stats.Group, keep float64) Group {
	view := Group{
		Agent: g.Agent, Policy: g.Policy, Counts: count(g), Advice: advice.For(g, keep), stats: g,
		ExpiredBy: map[policy.Clock]int{}, WouldCancel: map[policy.Clock]int{},
	}
	for _, name := range policy.Clocks() {
		expired, wouldCancel := g.Cancels(name)
		if expired > 0 {
			view.ExpiredBy[name] = expired
		}
		if wouldCancel > 0 {
			view.WouldCancel[name] = wouldCancel
		}
	}
	return view
}

func count(groups ...*stats.Group) (c Counts) {
	var lags, late []int64
	for _, g := range groups {
		c.Add(g.Outcomes)
		c.Orphans.add(g)
		c.Open, c.Asked, c.Refused = c.Open+g.Open, c.Asked+g.Asked, c.Refused+g.Refused
		lags, late = append(lags, g.Lags...), append(late, g.Late...)
	}
	c.Tasks, c.CancelLag, c.Late = c.Closed()+c.Open, spread(lags), spread(late)
	return c
}

func spread(times []int64) Spread {
	slices.Sort(times)
	return Spread{len(times), stats.Percentile(times, 50), stats.Percentile(times, 99), stats.Percentile(times, 100)}
}
