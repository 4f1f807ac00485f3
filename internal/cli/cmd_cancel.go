package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/useby/useby/shared/api"
)

func cancelCommand(std *stdio) *cobra.Command {
	r := &remote{stdio: std}
	var (
		name api.Filter
		why  api.Why
	)
	cmd := &cobra.Command{
		Use:               "cancel [ID]",
		GroupID:           groupTasks,
		Short:             "Cancel a task now, whatever its policy",
		Long:              "Cancel one task now, even if its policy is durable or its agent is paused. This\ncannot be undone. The command does not wait for the agent; run useby show to see\nthe result.",
		Example:           `  useby cancel --agent quotes --task-id 7f3c --reason "the customer left"`,
		Args:              maxArgs(1),
		ValidArgsFunction: r.completeTasks(api.Filter{Phase: api.PhaseWatching}),
	}
	reasonFlag(cmd, &why.Reason, "the reason, which is written to the log")
	r.taskNameFlags(cmd, &name)
	return r.bind(cmd, func(ctx context.Context, args []string) error {
		return r.changeOne(ctx, args, name, change{"cancel", "Cancelling", func(ctx context.Context, id string) (api.Task, error) {
			return r.api.Cancel(ctx, id, why)
		}})
	})
}
