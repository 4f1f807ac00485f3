package agent

import (
	"context"

	"github.com/google/uuid"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Report is what trying an agent showed. Its addresses have no query.
type Report struct {
	Agent string `json:"agent"`
	// Card is where the card was found; empty if it was not, or was not needed.
	Card     string         `json:"card,omitempty"`
	Endpoint string         `json:"endpoint,omitempty"`
	Binding  config.Binding `json:"binding,omitempty"`
	Version  string         `json:"version,omitempty"`
	// Tenant may be the card's text, and so needs quoting for a terminal.
	Tenant string `json:"tenant,omitempty"`
	// Credential says whether the agent let useby in, with no credential if none is
	// configured. That does not prove that useby may see the sender's tasks.
	Credential Finding `json:"credential"`
	// Streaming and Push are the card's word. ListTasks was tried.
	Streaming Finding `json:"streaming"`
	Push      Finding `json:"push"`
	ListTasks Finding `json:"listTasks"`
	// Extensions holds those that useby declares on every call.
	Extensions []string `json:"extensions,omitempty"`
	// Workarounds says how useby has to reword its calls for this agent.
	Workarounds []string `json:"workarounds,omitempty"`
	// Problem is what would stop useby from looking at a task; nil if nothing would.
	Problem *Problem `json:"problem,omitempty"`
	// ListProblem is why a ListTasks that the agent may have did not work. It
	// matters only to adoption.
	ListProblem *Problem `json:"listProblem,omitempty"`
}

// Finding is the answer to a question about an agent.
type Finding string

// The findings.
const (
	Yes     Finding = "yes"
	No      Finding = "no"
	Unknown Finding = "unknown"
)

// Problem is a failure, and what to do about it.
type Problem struct {
	Text string `json:"text"`
	Fix  string `json:"fix"`
}

// Check tries an agent: it reads the card, asks about a task that does not exist, and
// lists a page of tasks. It changes nothing.
func (p *Pool) Check(ctx context.Context, agent string) (report Report) {
	report = Report{Agent: agent, Credential: Unknown, Streaming: Unknown, Push: Unknown, ListTasks: Unknown}
	line, err := p.open(ctx, agent, false)
	if err != nil {
		report.Problem = &Problem{Text: err.Error(), Fix: "try again in a minute"}
		if p.agents[agent] == nil {
			report.Problem.Fix = "add it under agents"
		}
		return report
	}
	defer line.Close()

	// Agents that keep ids in a UUID column fail on anything else.
	nothing := sweep.TaskRef{TaskID: uuid.NewString(), ContextID: uuid.NewString()}
	_, failed := line.getTask(ctx, nothing)
	defer report.describe(line)
	switch {
	case failed == nil:
		report.Problem = &Problem{
			Text: "the agent described a task that does not exist",
			Fix:  "have it answer TaskNotFound for an id that it does not know",
		}
		return report
	case failed.kind == task.FaultDenied:
		report.Credential = No
		fallthrough
	case failed.kind != task.FaultNotFound:
		report.Problem = failed.problem()
		return report
	}
	report.Credential = Yes

	if line.agent.Push {
		// Only the way that the agent turns this down matters: it has no such task.
		_ = line.SetPush(ctx, nothing, "useby", line.agent.URL, "unused")
	}
	switch _, r, failed := line.list(ctx, api.StateWorking, ""); {
	case failed == nil:
		report.ListTasks = Yes
	case r.lacks(failed):
		report.ListTasks = No
	default:
		report.ListProblem = failed.problem()
	}
	return report
}

func (report *Report) describe(line *Session) {
	if line.route == nil {
		return
	}
	r := line.route.speaking(line.using)
	report.Extensions, report.Workarounds = line.extensions(line.using), line.using.explain(line.route)
	report.Endpoint, report.Binding, report.Version, report.Tenant = display(r.url), r.binding, r.version, r.tenant
	if r.card != nil {
		finding := map[bool]Finding{true: Yes, false: No}
		report.Card, report.Streaming, report.Push = display(r.cardURL), finding[r.card.Streaming], finding[r.card.Push]
	}
}

func (f *failure) problem() *Problem {
	if f.fix == "" {
		return &Problem{Text: f.text, Fix: "check the agent's configuration, and try again"}
	}
	return &Problem{Text: f.text, Fix: f.fix}
}
