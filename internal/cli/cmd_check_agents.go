package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/cli/survey"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/humanize"
)

// checkedView is what check --agents prints as JSON.
type checkedView struct {
	configView
	Probes []agentCheck `json:"probes"`
}

// agentCheck is how an agent measures up to its configuration.
type agentCheck struct {
	agent.Report
	// Problems takes the place of the report's own, and is empty if all is well.
	Problems []agent.Problem `json:"problems"`
}

func (c *console) checkAgents(ctx context.Context, cfg *config.Config, calls agentCalls, asJSON bool) error {
	pool, err := calls.pool(ctx, cfg)
	if err != nil {
		return err
	}
	defer pool.Close()

	view := checkedView{configView: viewOf(cfg), Probes: make([]agentCheck, len(cfg.Agents))}
	c.err.status(c.err.paint(dim, "Checking "+humanize.Count(len(cfg.Agents), "agent")+"…"))
	var checking sync.WaitGroup
	for i, a := range view.Agents {
		checking.Go(func() { view.Probes[i] = agentCheckOf(cfg.Agents[a.Name], pool.Check(ctx, a.Name)) })
	}
	checking.Wait()
	c.err.status("")
	if err := ctx.Err(); err != nil {
		return err
	}

	failed := 0
	for _, p := range view.Probes {
		failed += min(len(p.Problems), 1)
	}
	if failed > 0 {
		err = fmt.Errorf("%d of %s failed the check", failed, humanize.Count(len(view.Probes), "agent"))
	}
	if asJSON {
		return errors.Join(c.out.json(view), err)
	}
	c.out.configuration(view.configView)
	for _, p := range view.Probes {
		c.out.checked(cfg.Agents[p.Agent], p)
		c.out.gap()
	}
	if err == nil {
		c.out.say(green, "The file is valid, and %s passed the check.", humanize.Count(len(view.Probes), "agent"))
		c.out.say(dim, "To test whether useby can read and cancel an agent's tasks, run useby probe.")
	}
	return err
}

func agentCheckOf(settings config.Agent, report agent.Report) agentCheck {
	view := agentCheck{Report: report, Problems: []agent.Problem{}}
	view.Problem = nil
	if report.Problem != nil {
		view.Problems = append(view.Problems, *report.Problem)
	}
	if settings.Push && report.Push == agent.No {
		view.Problems = append(view.Problems, agent.Problem{
			Text: `"push" is set, but the agent's card says that it has no push notifications`,
			Fix:  `remove "push", or turn them on at the agent`,
		})
	}
	if obstacle := survey.Obstacle(settings, report); obstacle != nil && settings.AdoptEvery != 0 {
		view.Problems, view.ListProblem = append(view.Problems, *obstacle), nil
	}
	return view
}

// facts is a table of named findings about one agent.
type facts [][]cell

// add leaves out a finding with nothing to say.
func (f *facts) add(name string, style style, words string) {
	if words != "" {
		*f = append(*f, []cell{{dim, name}, {style, words}})
	}
}

func (f *facts) addProblems(problems []agent.Problem) {
	for _, problem := range problems {
		f.add("problem", red, problem.Text)
		f.add("fix", yellow, problem.Fix)
	}
}

func (s *screen) agentVerdict(name string, passed bool) {
	verdict := cell{red, "failed"}
	if passed {
		verdict = cell{green, "passed"}
	}
	s.write(s.paint(bold, "Agent "+name) + " " + s.paint(verdict.style, verdict.text) + "\n")
}

func (s *screen) checked(settings config.Agent, p agentCheck) {
	s.agentVerdict(p.Agent, len(p.Problems) == 0)
	var rows facts
	row := rows.add
	if settings.Endpoint != nil {
		row("card", plain, `not read, since "endpoint" is set`)
	}
	row("card", plain, p.Card)
	if p.Endpoint != "" {
		row("protocol", plain, fmt.Sprintf("A2A %s over %s", p.Version, p.Binding))
	}
	row("endpoint", plain, p.Endpoint)
	row("tenant", plain, p.Tenant)
	row("credential", plain, credentialWords(settings.Auth, p.Credential))
	if p.Endpoint != "" {
		row("supports", plain, fmt.Sprintf("streaming: %s; push: %s; ListTasks: %s", p.Streaming, p.Push, p.ListTasks))
	}
	row("extensions", plain, strings.Join(p.Extensions, ", "))
	for _, workaround := range p.Workarounds {
		row("workaround", yellow, workaround)
	}
	if p.ListProblem != nil {
		row("ListTasks", plain, p.ListProblem.Text+"; only adoption needs it")
	}
	rows.addProblems(p.Problems)
	s.table(2, rows)
}

func credentialWords(auth *config.Auth, works agent.Finding) string {
	if auth == nil {
		return map[agent.Finding]string{agent.Yes: "none is needed", agent.No: "none, but one is needed", agent.Unknown: "none"}[works]
	}
	return string(auth.Type) + map[agent.Finding]string{
		agent.Yes:     ", accepted; it must also be able to see the senders' tasks",
		agent.No:      ", which did not work",
		agent.Unknown: ", not confirmed",
	}[works]
}
