package console

import (
	"slices"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	// overviewRows is the length of each list on the overview.
	overviewRows = 6
	// overviewAgents is how many agents it lists before it leaves out those with nothing to show.
	overviewAgents = 10
	recently       = policy.Duration(24 * time.Hour)
)

type overview struct {
	Caller                   string
	Total                    api.AgentCounts
	LeftOut                  *leftOut
	Attention, Next, Expired []row
	Agents                   []agentRow
	States                   []api.State
	// IdleAgents counts the agents that are left out, and Down names those that do not answer.
	IdleAgents int
	Down       []string
	// ExpiredUnread says that not every recent expiry was read.
	ExpiredUnread bool
}

func overviewPage(r *request) (*page, error) {
	agents, err := r.agents()
	if err != nil {
		return nil, err
	}
	expired, err := r.summary(api.SummaryQuery{Filter: api.Filter{Outcome: api.OutcomeExpired, ClosedWithin: recently}, Limit: overviewRows})
	if err != nil {
		return nil, err
	}
	open, err := r.summary(api.SummaryQuery{Limit: overviewRows})
	if err != nil {
		return nil, err
	}
	next := slices.DeleteFunc(open.Tasks, func(t api.Task) bool {
		return t.CancelAt.IsZero() || t.Phase != api.PhaseWatching || agents.named(t.Agent).Paused
	})
	view := overview{
		Caller: open.Caller, LeftOut: r.leftOutOf(open), Agents: r.agentRows(agents, open), States: openStates, ExpiredUnread: expired.Truncated,
		Attention: r.rows("attention", open.Attention[:min(len(open.Attention), overviewRows)], agents),
		Next:      r.rows("next", next, agents),
		Expired:   r.rows("expired", expired.Tasks, agents),
	}
	if all := len(view.Agents); all > overviewAgents {
		view.Agents = slices.DeleteFunc(view.Agents, func(a agentRow) bool { return a.Counts.Tasks == 0 && a.Health.Tone == explain.Good })
		view.IdleAgents = all - len(view.Agents)
	}
	for _, a := range agents {
		if a.Down != nil {
			view.Down = append(view.Down, a.Name)
		}
	}
	for _, counts := range open.Agents {
		view.Total.Tasks += counts.Tasks
		view.Total.Attention += counts.Attention
		view.Total.Canceling += counts.Canceling
		view.Total.Held += counts.Held
	}
	return &page{Title: "Overview", template: "overview", data: view}, nil
}
