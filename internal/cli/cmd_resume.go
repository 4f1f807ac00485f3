package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

func resumeCommand(std *stdio) *cobra.Command {
	r := &remote{stdio: std}
	var (
		why api.Why
		yes bool
	)
	cmd := &cobra.Command{
		Use:     "resume AGENT...",
		Short:   "End a pause, so that clocks can cancel tasks again",
		Long:    "End a pause. Cancels that became due during the pause are sent within about a\nminute. If there are any, this command lists them, counts the descendants that\nwill follow them, and asks you to confirm.",
		Example: `  useby resume quotes --reason "the fix is deployed"`,
	}
	reasonFlag(cmd, &why.Reason, "the reason for resuming")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask for confirmation")
	return r.bindAgents(cmd, func(ctx context.Context, agents []api.Agent) error {
		if err := r.confirmResume(ctx, agents, yes); err != nil {
			return err
		}
		return r.updateAgents(ctx, agents, func(a api.Agent) (api.Agent, string, error) {
			if explain.Enforcing(a) {
				// Do not call Resume. It could undo a pause made just now, whose waiting cancels the
				// user has not confirmed.
				return a, "%s is not paused.", nil
			}
			a, err := r.api.Resume(ctx, a.Name, why)
			return a, "Resumed %s.", err
		})
	})
}

// confirmResume returns nil if resuming cancels nothing, or if the user accepts that it does.
func (r *remote) confirmResume(ctx context.Context, agents []api.Agent, yes bool) error {
	var held []api.Task
	paused := slices.DeleteFunc(slices.Clone(agents), explain.Enforcing)
	for _, a := range paused {
		r.err.printLine(dim, "%s was %s.", a.Name, explain.Pause(a, r.now()))
		tasks, err := r.listTasks(ctx, api.Filter{Agent: a.Name, Open: true}, 0, func(t api.Task) bool { return explain.CancelDue(t, r.now()) })
		if err != nil {
			return fmt.Errorf("nothing was resumed, because the waiting cancels could not be counted: %w", err)
		}
		held = append(held, tasks...)
	}
	if len(held) == 0 {
		if len(paused) > 0 {
			r.err.printLine(plain, "No cancels are waiting.")
		}
		return nil
	}

	slices.SortFunc(held, explain.BySoonestCancel)
	r.err.blankLine()
	r.err.printPreview(held, r.now())
	r.err.printLine(yellow, "Resuming allows %s to be cancelled. A cancel cannot be undone.", humanize.Count(len(held), "overdue task"))
	r.err.printCascade(explain.CountCascade(held, r.fetchTrees(ctx, held, previewTreeTimeout)), willFollow, willStay)
	if yes {
		return nil
	}
	r.err.printLine(plain, "To keep a task running, first renew, reapply or release it.")
	switch {
	case !r.interactive:
		return errors.New("nothing was resumed, because there is no terminal to ask for confirmation; add --yes to confirm")
	case !r.confirm(ctx, "Resume?"):
		return errors.New("nothing was resumed")
	}
	return nil
}
