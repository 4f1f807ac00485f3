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
		Use:               "cancel [ID...]",
		GroupID:           groupTasks,
		Short:             "Cancel tasks now, whatever their policy",
		Long:              "Cancel the named tasks now, even if their policy is durable or their agent is\npaused. This cannot be undone. The command does not wait for the agent; run\nuseby show to see the result. Each task's descendants follow it, unless their policy\nspares them, and the command says how many will. It does not ask first, so preview\nthem with useby show.",
		Example:           `  useby cancel --agent quotes --task-id 7f3c --reason "the customer left"`,
		Args:              idArgs,
		ValidArgsFunction: r.completeTasks(api.Filter{Open: true, Phase: api.PhaseWatching}),
	}
	reasonFlag(cmd, &why.Reason, "the reason, which is written to the log")
	r.taskNameFlags(cmd, &name)
	return r.bind(cmd, func(ctx context.Context, args []string) error {
		return r.changeNamed(ctx, args, name, change{
			verb: "cancel", done: "Cancelling", foresee: r.foreseeCascade,
			apply: func(ctx context.Context, id string) (api.Task, error) { return r.api.Cancel(ctx, id, why) },
		})
	})
}
