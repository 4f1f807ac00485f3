package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/useby/useby/internal/adopt"
	"github.com/useby/useby/internal/agent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/text"
)

// probedView is what check --agents prints as JSON.
type probedView struct {
	configView
	Probes []probeView `json:"probes"`
}

// probeView is how an agent measures up to its configuration.
type probeView struct {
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

	view := probedView{configView: viewOf(cfg), Probes: make([]probeView, len(cfg.Agents))}
	c.err.status(c.err.paint(dim, "Trying "+text.Count(len(cfg.Agents), "agent")+"…"))
	var probing sync.WaitGroup
	for i, a := range view.Agents {
		probing.Go(func() { view.Probes[i] = probeViewOf(cfg.Agents[a.Name], pool.Check(ctx, a.Name)) })
	}
	probing.Wait()
	c.err.status("")
	if err := ctx.Err(); err != nil {
		return err
	}

	failed := 0
	for _, p := range view.Probes {
		failed += min(len(p.Problems), 1)
	}
	if failed > 0 {
		err = fmt.Errorf("%d of %s failed the check", failed, text.Count(len(view.Probes), "agent"))
	}
	if asJSON {
		return errors.Join(c.out.json(view), err)
	}
	c.out.configuration(view.configView)
	for _, p := range view.Probes {
		c.out.probe(cfg.Agents[p.Agent], p)
		c.out.gap()
	}
	if err == nil {
		c.out.say(green, "The file is valid, and %s passed the check.", text.Count(len(view.Probes), "agent"))
	}
	return err
}

func probeViewOf(settings config.Agent, report agent.Report) probeView {
	view := probeView{Report: report, Problems: []agent.Problem{}}
	view.Problem, view.ListProblem = nil, nil
	if report.Problem != nil {
		view.Problems = append(view.Problems, *report.Problem)
	}
	if settings.Push && report.Push == agent.No {
		view.Problems = append(view.Problems, agent.Problem{
			Text: `"push" is set, but the agent's card says that it has no push notifications`,
			Fix:  `remove "push", or turn them on at the agent`,
		})
	}
	if obstacle := adopt.Obstacle(settings, report); obstacle != nil && settings.AdoptEvery != 0 {
		view.Problems = append(view.Problems, *obstacle)
	}
	return view
}

func (s *screen) probe(settings config.Agent, p probeView) {
	verdict := cell{green, "passed"}
	if len(p.Problems) > 0 {
		verdict = cell{red, "failed"}
	}
	s.write(s.paint(bold, "Agent "+p.Agent) + " " + s.paint(verdict.style, verdict.text) + "\n")

	var rows [][]cell
	row := func(name string, style style, words string) {
		if words != "" {
			rows = append(rows, []cell{{dim, name}, {style, words}})
		}
	}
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
	for _, problem := range p.Problems {
		row("problem", red, problem.Text)
		row("fix", yellow, problem.Fix)
	}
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
