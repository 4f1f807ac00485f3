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

// agentChecksView is what check --agents prints as JSON.
type agentChecksView struct {
	configView
	Probes []agentCheck `json:"probes"`
}

// agentCheck is the result of testing one agent against its configuration.
type agentCheck struct {
	agent.Report
	// Problems replaces Report.Problem. It is empty if the agent passed.
	Problems []agent.Problem `json:"problems"`
}

func (std *stdio) checkAgents(ctx context.Context, cfg *config.Config, flags agentFlags, asJSON bool) error {
	pool, err := flags.pool(ctx, cfg)
	if err != nil {
		return err
	}
	defer pool.Close()

	view := agentChecksView{configView: configViewOf(cfg), Probes: make([]agentCheck, len(cfg.Agents))}
	std.err.setStatusLine(std.err.styled(dim, "Checking "+humanize.Count(len(cfg.Agents), "agent")+"…"))
	var checking sync.WaitGroup
	for i, a := range view.Agents {
		checking.Go(func() { view.Probes[i] = agentCheckOf(cfg.Agents[a.Name], pool.Check(ctx, a.Name)) })
	}
	checking.Wait()
	std.err.setStatusLine("")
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
		return errors.Join(std.out.printJSON(view), err)
	}
	std.out.printConfig(view.configView)
	std.out.printAWSNotes(cfg)
	for _, p := range view.Probes {
		std.out.printAgentCheck(cfg.Agents[p.Agent], p)
		std.out.blankLine()
	}
	if err == nil {
		std.out.printLine(green, "The file is valid, and %s passed the check.", humanize.Count(len(view.Probes), "agent"))
		std.out.printLine(dim, "To test whether useby can read and cancel an agent's tasks, run useby probe.")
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
	if obstacle := survey.AdoptionProblem(settings, report); obstacle != nil && settings.AdoptEvery != 0 {
		view.Problems, view.ListProblem = append(view.Problems, *obstacle), nil
	}
	return view
}

func (s *styledWriter) printAgentCheck(settings config.Agent, p agentCheck) {
	s.printAgentResult(p.Agent, len(p.Problems) == 0)
	var rows detailRows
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
	row("credential", plain, describeCredential(settings.Auth, p.Credential))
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
	s.printTable(2, rows)
}

func describeCredential(auth *config.Auth, works agent.Finding) string {
	if auth == nil {
		return map[agent.Finding]string{agent.Yes: "none is needed", agent.No: "none, but one is needed", agent.Unknown: "none"}[works]
	}
	return string(auth.Type) + map[agent.Finding]string{
		agent.Yes:     ", accepted; it must also be able to see the senders' tasks",
		agent.No:      ", which did not work",
		agent.Unknown: ", not confirmed",
	}[works]
}
