package cli

import (
	"context"
	"reflect"

	"github.com/spf13/cobra"

	"github.com/useby/useby/shared/api"
)

func registerCommand(std *stdio) *cobra.Command {
	r := &remote{stdio: std}
	var (
		reg    api.Registration
		parent api.Parent
		file   string
		once   bool
	)
	cmd := &cobra.Command{
		Use:     "register --agent AGENT --task-id ID",
		GroupID: groupTasks,
		Short:   "Start watching a task",
		Long: "Start watching a task that an agent already has. Registering a watched task again\n" +
			"changes nothing. A task that was released, lost or abandoned is watched again,\n" +
			"unless you set --once, which is the default with --file.",
		Example: `  useby register --agent quotes --task-id 7f3c --ttl 90s --label customer=acme
  useby register --agent quotes --task-id 7f3c --parent-agent planner --parent-task-id 91ab
  useby register --file tasks.jsonl`,
		Args: maxArgs(0),
	}
	textFlag(cmd, &reg.Agent, "agent", "AGENT", "the agent's name or url (required)", r.completeAgents())
	textFlag(cmd, &reg.TaskID, "task-id", "ID", "the agent's id for the task (required)", cobra.NoFileCompletions)
	textFlag(cmd, &reg.Policy, "policy", "POLICY", "the policy (default: the agent's)", r.completePolicies())
	durationFlag(cmd, &reg.TTL, "ttl", "the limit of the ttl clock, such as 90s")
	timeFlag(cmd, &reg.UsefulBy, "useful-by", "when the ttl clock runs out, such as 2030-01-31T17:00:00Z")
	timeFlag(cmd, &reg.Stamp, "stamp", "the usefulBy that the agent was told, if any")
	timeFlag(cmd, &reg.CreatedAt, "created-at", "when the ttl clock starts (default: now)")
	cmd.Flags().BoolVar(&reg.AllowPast, "allow-past", false, "accept a deadline that is more than five minutes in the past")
	textFlag(cmd, &reg.ContextID, "context-id", "ID", "the task's A2A context", cobra.NoFileCompletions)
	textFlag(cmd, &reg.Tenant, "tenant", "TENANT", "the A2A tenant", cobra.NoFileCompletions)
	cmd.Flags().StringArrayVar(&reg.ReferenceTaskIDs, "reference", nil, "the `ID` of a task that this one refers to; repeat for more")
	r.parentFlags(cmd, &parent)
	pairsFlag(cmd, &reg.Labels, "label", "a label; repeat for more")
	pairsFlag(cmd, &reg.Headers, "header", "a value for one of the agent's taskHeaders; repeat for more")
	textFlag(cmd, &file, "file", "FILE", "register every task in a file of JSON Lines or a JSON array, or - for standard input",
		cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	cmd.Flags().BoolVar(&once, "once", false, "skip a task that was released, lost or abandoned (default: true with --file)")

	return r.bind(cmd, func(ctx context.Context, _ []string) error {
		if parent != (api.Parent{}) {
			reg.Parent = &parent
		}
		switch {
		case file != "" && !reflect.ValueOf(reg).IsZero():
			return usageErrorf("--file cannot be combined with flags that describe a task; put those values in the file")
		case file != "":
			return r.registerFile(ctx, file, once || !cmd.Flags().Changed("once"))
		case reg.Agent == "" || reg.TaskID == "":
			return usageErrorf("name the task with --agent and --task-id")
		}
		if err := r.resolveParent(ctx, reg.Parent); err != nil {
			return err
		}
		reg.Once = once
		return r.registerOne(ctx, reg)
	})
}

func (r *remote) registerOne(ctx context.Context, reg api.Registration) error {
	task, created, err := r.api.Register(ctx, reg)
	switch {
	case err != nil:
		return explainUnknownParent(err)
	case created:
		return r.printChanged(ctx, "Registered", task)
	case task.Outcome.Dropped():
		return r.printChanged(ctx, "Left alone", task)
	}
	if conflict := reg.Conflict(task); conflict != nil && reg.Once {
		return conflict
	}
	return r.printChanged(ctx, "Already registered as", task)
}
