package console

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// previewRows is how many of the cancels that a resume lets through are listed.
const previewRows = 10

// previewAgent starts the dialog of an action on the agent that the form names.
func (r *request) previewAgent(verb string) (*dialog, api.Agent, error) {
	agents, err := r.agents()
	if err != nil {
		return nil, api.Agent{}, err
	}
	agent := agents.named(r.FormValue("agent"))
	if agent.Name == "" {
		return nil, agent, &api.Problem{Status: http.StatusNotFound, Detail: "You have no agent of that name."}
	}
	title := verb + " " + agent.Name
	return &dialog{Title: title, Confirm: title, Subject: url.Values{"agent": {agent.Name}}}, agent, nil
}

func previewPause(r *request) (*dialog, error) {
	d, _, err := r.previewAgent("Pause")
	if err != nil {
		return nil, err
	}
	d.say(explain.Plain, "No clock will cancel its tasks until it is resumed. The clocks keep counting, and escalations are still sent.")
	d.say(explain.Plain, "An agent that obeys a task's stamp still stops the task then.")
	d.ReasonHint = "shown to whoever resumes it"
	return d, nil
}

func pause(r *request) (done string, err error) {
	agent, err := r.api.Pause(r.Context(), r.FormValue("agent"), api.Why{Reason: r.FormValue("reason")})
	if err != nil {
		return "", err
	}
	return "Paused " + agent.Name + ".", nil
}

func previewResume(r *request) (*dialog, error) {
	d, agent, err := r.previewAgent("Resume")
	if err != nil {
		return nil, err
	}
	if explain.Enforcing(agent) {
		d.Confirm = ""
		d.say(explain.Plain, "It is not paused.")
		return d, nil
	}
	// Held cancels take up to a minute to follow, and those that fall due meanwhile go with them.
	within := policy.Duration(atOnce)
	due, err := r.summary(api.SummaryQuery{Filter: api.Filter{Agent: agent.Name, CancelWithin: within}, Limit: previewRows})
	if err != nil {
		return nil, err
	}
	d.say(explain.Plain, "It was "+explain.Pause(agent, r.now)+".")
	d.Dangerous = due.Matches > 0 || due.Truncated
	// A later pause may be for another reason, which this person has not read.
	d.Basis = fmt.Sprint(agent.Since.UnixMilli(), due.Truncated)
	if due.Matches > 0 {
		d.say(explain.Bad, "Resuming lets "+humanize.CountGrouped(due.Matches, "task")+" be cancelled within about a minute. A cancel is final.")
		r.sayWhatStops(d, due.Tasks, due.Matches)
		d.Rows, d.SaveAddress = r.rows("preview", due.Tasks, agentList{agent}), tasksWith("agent", agent.Name, "cancelWithin", within)
	}
	if due.Truncated {
		d.say(explain.Bad, "There are too many open tasks to read here, so more may be cancelled than this shows. To count them all first, run useby resume "+agent.Name+".")
	} else if due.Matches == 0 {
		d.say(explain.Good, "No cancels are waiting.")
	}
	return d, nil
}

func resume(r *request) (done string, err error) {
	agent, err := r.api.Resume(r.Context(), r.FormValue("agent"), api.Why{Reason: r.FormValue("reason")})
	if err != nil {
		return "", err
	}
	return "Resumed " + agent.Name + ".", nil
}
