package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/useby/useby/shared/api"
)

func agentsCommand(c *console) *cobra.Command {
	r := &remote{console: c}
	cmd := &cobra.Command{Use: "agents", GroupID: groupAgents, Short: "List the configured agents, and show which are paused", Args: atMost(0)}
	return r.bind(cmd, func(ctx context.Context, _ []string) error {
		agents, err := r.api.Agents(ctx)
		if err != nil {
			return err
		}
		if r.asJSON {
			return r.out.json(api.AgentList{Agents: agents})
		}
		rows := [][]cell{heading("AGENT", "URL", "POLICY", "STATUS")}
		for _, a := range agents {
			status := cell{green, "enforcing"}
			if a.Paused {
				status = cell{yellow, pausedWords(a, r.now())}
			} else if a.Partial != "" {
				status = cell{red, pausedWords(a, r.now())}
			}
			rows = append(rows, []cell{{plain, a.Name}, {plain, a.URL}, {plain, a.Policy}, status})
		}
		r.out.table(0, rows)
		for _, a := range agents {
			r.out.warnIfPartial(a)
		}
		r.out.adoptions(agents, r.now())
		return nil
	})
}

func pausedWords(a api.Agent, now time.Time) string {
	words := "paused "
	switch a.Partial {
	case api.PartialPause:
		words = "partly paused "
	case api.PartialResume:
		words = "partly resumed "
	}
	return words + ago(a.Since, now) + cause(api.Event{Caller: a.Caller, Reason: a.Reason})
}

func (s *screen) warnIfPartial(a api.Agent) {
	if a.Partial != "" {
		s.say(red, "The %[1]s of %[2]s is incomplete: clocks can cancel some of its tasks but not others. "+
			"useby retries it every minute. To retry now, run useby %[1]s %[2]s.", a.Partial, a.Name)
	}
}

func policiesCommand(c *console) *cobra.Command {
	r := &remote{console: c}
	cmd := &cobra.Command{Use: "policies", GroupID: groupAgents, Short: "Explain each configured policy", Args: atMost(0)}
	return r.bind(cmd, func(ctx context.Context, _ []string) error {
		policies, err := r.api.Policies(ctx)
		if err != nil {
			return err
		}
		if r.asJSON {
			return r.out.json(api.PolicyList{Policies: policies})
		}
		for i, p := range policies {
			if i > 0 {
				r.out.gap()
			}
			r.out.policy(p)
		}
		return nil
	})
}
