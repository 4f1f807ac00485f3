package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/useby/useby/shared/api"
)

const bulkHelp = `

Name a task by useby's id, or by --agent with --task-id. Or select open tasks with
the filters. If more than one matches, they are only listed; add --apply to change
them.`

func renewCommand(c *console) *cobra.Command {
	r := &remote{console: c}
	var renewal api.Renewal
	cmd := &cobra.Command{
		Use:   "renew [ID] --for DURATION --reason TEXT",
		Short: "Give tasks more time",
		Long:  "Postpone every clock's next step until at least --for from now. This never brings\na deadline forward, so it is safe to repeat." + bulkHelp,
		Example: `  useby renew --agent quotes --task-id 7f3c --for 10m --reason "a large order"
  useby renew --state input-required --for 3d --reason "bank holiday" --apply`,
		PreRunE: func(*cobra.Command, []string) error {
			if renewal.For == 0 || renewal.Reason == "" {
				return usageErrorf(`--for and --reason are required, as in --for 10m --reason "a large order"`)
			}
			return nil
		},
	}
	durationFlag(cmd, &renewal.For, "for", "how long from now, such as 10m (required)")
	reasonFlag(cmd, &renewal.Reason, "why it needs more time (required)")
	return r.bindChange(cmd, change{"renew", "Renewed", func(ctx context.Context, id string) (api.Task, error) {
		return r.api.Renew(ctx, id, renewal)
	}})
}

func releaseCommand(c *console) *cobra.Command {
	r := &remote{console: c}
	var why api.Why
	cmd := &cobra.Command{
		Use:   "release [ID]",
		Short: "Stop watching tasks, and leave them running",
		Long:  "Stop watching a task, without cancelling it. To watch it again, register it again." + bulkHelp,
		Example: `  useby release --agent quotes --task-id 7f3c
  useby release --agent quotes --reason "moved to another useby" --apply`,
	}
	reasonFlag(cmd, &why.Reason, "the reason, which is written to the log")
	return r.bindChange(cmd, change{"release", "Released", func(ctx context.Context, id string) (api.Task, error) {
		task, err := r.api.Release(ctx, id, why)
		if err == nil && task.Outcome != api.OutcomeReleased {
			return task, fmt.Errorf("too late: the task is closed, with outcome %s", task.Outcome)
		}
		return task, err
	}})
}

func reapplyCommand(c *console) *cobra.Command {
	r := &remote{console: c}
	var reapplication api.Reapplication
	cmd := &cobra.Command{
		Use:   "reapply [ID]",
		Short: "Move open tasks to the current revision of a policy",
		Long: "A task keeps the policy revision that it was registered with. This moves it to the\n" +
			"current revision, or to the policy that --to names. Its clocks are not reset, so a\n" +
			"shorter limit can cancel it at once." + bulkHelp,
		Example: `  useby reapply --policy support --apply
  useby reapply --agent quotes --task-id 7f3c --to durable`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			named := len(args) > 0 || cmd.Flags().Changed("task-id")
			if named && cmd.Flags().Changed("policy") && reapplication.Policy == "" {
				return usageErrorf("--policy is a filter; to move a task to another policy, use --to")
			}
			return nil
		},
	}
	textFlag(cmd, &reapplication.Policy, "to", "POLICY", "the policy to move to (default: each task's own)", r.completePolicies())
	reasonFlag(cmd, &reapplication.Reason, "the reason, which is written to the log")
	return r.bindChange(cmd, change{"reapply", "Reapplied", func(ctx context.Context, id string) (api.Task, error) {
		return r.api.Reapply(ctx, id, reapplication)
	}})
}

func cancelCommand(c *console) *cobra.Command {
	r := &remote{console: c}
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
		Args:              atMost(1),
		ValidArgsFunction: r.completeTasks(api.Filter{Phase: api.PhaseWatching}),
	}
	reasonFlag(cmd, &why.Reason, "the reason, which is written to the log")
	r.nameFlags(cmd, &name)
	return r.bind(cmd, func(ctx context.Context, args []string) error {
		return r.changeOne(ctx, args, name, change{"cancel", "Cancelling", func(ctx context.Context, id string) (api.Task, error) {
			return r.api.Cancel(ctx, id, why)
		}})
	})
}
