package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func pauseCommand(c *console) *cobra.Command {
	r := &remote{console: c}
	var why api.Why
	cmd := &cobra.Command{
		Use:     "pause AGENT...",
		Short:   "Stop clocks from cancelling an agent's tasks",
		Long:    "Stop clocks from cancelling an agent's tasks until you resume it. The pause survives\ndeploys. Clocks keep counting, escalations are still sent, and useby cancel still\nworks.",
		Example: `  useby pause --all --reason "4m was meant to be 4h"`,
	}
	reasonFlag(cmd, &why.Reason, "the reason, which is shown to whoever resumes it")
	return r.bindAgents(cmd, func(ctx context.Context, agents []api.Agent) error {
		return r.switchEach(ctx, agents, func(a api.Agent) (api.Agent, string, error) {
			a, err := r.api.Pause(ctx, a.Name, why)
			return a, "Paused %s. No clock will cancel its tasks until it is resumed.", err
		})
	})
}

func resumeCommand(c *console) *cobra.Command {
	r := &remote{console: c}
	var (
		why api.Why
		yes bool
	)
	cmd := &cobra.Command{
		Use:     "resume AGENT...",
		Short:   "End a pause, so that clocks can cancel tasks again",
		Long:    "End a pause. Cancels that became due during the pause are sent within about a\nminute. If there are any, this command lists them and asks you to confirm.",
		Example: `  useby resume quotes --reason "the fix is deployed"`,
	}
	reasonFlag(cmd, &why.Reason, "the reason for resuming")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	return r.bindAgents(cmd, func(ctx context.Context, agents []api.Agent) error {
		if err := r.confirmResume(ctx, agents, yes); err != nil {
			return err
		}
		return r.switchEach(ctx, agents, func(a api.Agent) (api.Agent, string, error) {
			if enforcing(a) {
				// Its cancels were not counted, so a pause made since must stand.
				return a, "%s is not paused.", nil
			}
			a, err := r.api.Resume(ctx, a.Name, why)
			return a, "Resumed %s.", err
		})
	})
}

// enforcing reports whether no pause holds back any of an agent's cancels, or is about to.
func enforcing(a api.Agent) bool { return !a.Paused && a.Partial == "" }

// bindAgents has cmd run on the agents that its arguments or --all name.
func (r *remote) bindAgents(cmd *cobra.Command, run func(context.Context, []api.Agent) error) *cobra.Command {
	var all bool
	cmd.GroupID, cmd.ValidArgsFunction = groupAgents, r.completeAgents()
	cmd.Flags().BoolVar(&all, "all", false, "every agent")
	return r.bind(cmd, func(ctx context.Context, names []string) error {
		if all == (len(names) > 0) {
			return usageErrorf("give either the agents' names or --all")
		}
		agents, err := r.api.Agents(ctx)
		if err != nil {
			return err
		}
		known := agentNames(agents)
		for _, name := range names {
			if !slices.Contains(known, name) {
				return fmt.Errorf("nothing was changed: unknown agent %q; %s", name, humanize.Hint(name, known))
			}
		}
		if len(agents) == 0 {
			return errors.New("no agents are configured")
		}
		return run(ctx, slices.DeleteFunc(agents, func(a api.Agent) bool { return !all && !slices.Contains(names, a.Name) }))
	})
}

// switchEach pauses or resumes each agent, and goes on past a failure. flip returns
// the agent as it now stands, and a format that announces it by name.
func (r *remote) switchEach(ctx context.Context, agents []api.Agent, flip func(api.Agent) (api.Agent, string, error)) error {
	done := api.AgentList{Agents: []api.Agent{}}
	for _, before := range agents {
		after, format, err := flip(before)
		if err != nil {
			r.err.say(red, "%s: %v", before.Name, err)
			continue
		}
		if done.Agents = append(done.Agents, after); !r.asJSON {
			r.out.say(plain, format, after.Name)
		}
	}
	var err error
	if failed := len(agents) - len(done.Agents); failed > 0 {
		// If this fails too, the error still says where to look.
		now, _ := r.api.Agents(ctx)
		for _, a := range now {
			r.err.warnIfPartial(a)
		}
		err = errors.Join(fmt.Errorf("%d of %s failed; useby agents shows which are paused", failed, humanize.Count(len(agents), "agent")), ctx.Err())
	}
	if r.asJSON {
		return errors.Join(r.out.json(done), err)
	}
	return err
}

// confirmResume returns nil if resuming cancels nothing, or if the user accepts that it does.
func (r *remote) confirmResume(ctx context.Context, agents []api.Agent, yes bool) error {
	var held []api.Task
	paused := slices.DeleteFunc(slices.Clone(agents), enforcing)
	for _, a := range paused {
		r.err.say(dim, "%s was %s.", a.Name, pausedWords(a, r.now()))
		tasks, err := r.collect(ctx, api.Filter{Agent: a.Name}, 0, func(t api.Task) bool { return cancelDue(t, r.now()) })
		if err != nil {
			return fmt.Errorf("nothing was resumed, because the waiting cancels could not be counted: %w", err)
		}
		held = append(held, tasks...)
	}
	if len(held) == 0 {
		if len(paused) > 0 {
			r.err.say(plain, "No cancels are waiting.")
		}
		return nil
	}

	slices.SortFunc(held, byUrgency)
	r.err.gap()
	r.err.preview(held, r.now())
	r.err.say(yellow, "Resuming allows %s to be cancelled. A cancel cannot be undone.", humanize.Count(len(held), "overdue task"))
	if yes {
		return nil
	}
	r.err.say(plain, "To keep a task running, first renew, reapply or release it.")
	switch {
	case !r.interactive:
		return errors.New("nothing was resumed, because there is no terminal to ask for confirmation; add --yes to confirm")
	case !r.confirm(ctx, "Resume?"):
		return errors.New("nothing was resumed")
	}
	return nil
}

// cancelDue reports whether only its agent's pause keeps a task from being cancelled.
func cancelDue(t api.Task, now time.Time) bool {
	d := t.Deadline
	return isOpen(t) && (t.Held || d != nil && d.Action == policy.Cancel && !t.Shadow && !d.At.After(now))
}
