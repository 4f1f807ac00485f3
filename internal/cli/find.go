package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// taskNameFlags adds the flags that identify a task by its agent and the agent's id for it.
func (r *remote) taskNameFlags(cmd *cobra.Command, f *api.Filter) {
	textFlag(cmd, &f.Agent, "agent", "AGENT", "the agent's name or url", r.completeAgents())
	textFlag(cmd, &f.TaskID, "task-id", "ID", "the agent's id for the task", cobra.NoFileCompletions)
	textFlag(cmd, &f.Tenant, "tenant", "TENANT", "the A2A tenant", cobra.NoFileCompletions)
}

// filterFlags adds every filter that can match an open task.
func (r *remote) filterFlags(cmd *cobra.Command, f *api.Filter) {
	r.taskNameFlags(cmd, f)
	textFlag(cmd, &f.ContextID, "context-id", "ID", "only tasks in this A2A context", cobra.NoFileCompletions)
	textFlag(cmd, &f.Policy, "policy", "POLICY", "only tasks with this policy", r.completePolicies())
	choiceFlag(cmd, &f.Phase, "phase", api.PhaseWatching, api.PhaseCanceling, api.PhaseClosed)
	choiceFlag(cmd, &f.State, "state", api.StateUnknown, api.StateSubmitted, api.StateWorking, api.StateInputRequired,
		api.StateAuthRequired, api.StateCompleted, api.StateFailed, api.StateCanceled, api.StateRejected)
}

// namesOneTask reports whether a filter has only an agent, a task id and perhaps a tenant.
func namesOneTask(f api.Filter) bool {
	return f.Agent != "" && f.TaskID != "" && f == api.Filter{Agent: f.Agent, TaskID: f.TaskID, Tenant: f.Tenant}
}

// findTask returns the task that useby's id in args, or taskNameFlags, identifies.
func (r *remote) findTask(ctx context.Context, args []string, name api.Filter) (api.Task, error) {
	switch {
	case len(args) > 0 && name != api.Filter{}:
		return api.Task{}, usageErrorf("give either useby's id or flags that select tasks, not both")
	case len(args) > 0:
		task, err := r.api.Task(ctx, args[0])
		if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusNotFound {
			err = fmt.Errorf("%w (if this is the agent's id for the task, give it with --agent and --task-id)", err)
		}
		return task, err
	case !namesOneTask(name):
		return api.Task{}, usageErrorf("name the task: give useby's id, or --agent with --task-id")
	}

	// The API returns an exact match first. If there is none, scan the whole table for
	// other tenants that have a task with this id.
	all := func(api.Task) bool { return true }
	tasks, err := r.listTasks(ctx, name, 1, all)
	if err == nil && len(tasks) == 1 && tasks[0].Tenant != name.Tenant {
		tasks, err = r.listTasks(ctx, name, 0, all)
	}
	switch {
	case err != nil:
		return api.Task{}, err
	case len(tasks) == 0:
		return api.Task{}, fmt.Errorf("useby has no task %[2]q for agent %[1]q; it was never registered, or its retention period has ended", name.Agent, name.TaskID)
	case len(tasks) > 1:
		var choices string
		for _, t := range tasks {
			choices += fmt.Sprintf("\n  %s  tenant %q", t.ID, t.Tenant)
		}
		return api.Task{}, fmt.Errorf("%d tenants have a task %q; add --tenant, or give one of these ids:%s", len(tasks), name.TaskID, choices)
	}
	return tasks[0], nil
}

// listTasks returns the matching tasks that keep accepts, up to limit unless that is zero.
func (r *remote) listTasks(ctx context.Context, filter api.Filter, limit int, keep func(api.Task) bool) ([]api.Task, error) {
	const progressEvery = 500
	tasks, read := []api.Task{}, 0
	defer func() {
		if read >= progressEvery {
			r.err.setStatusLine("")
		}
	}()
	for task, err := range r.api.Tasks(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if read++; read%progressEvery == 0 {
			r.err.setStatusLine(r.err.styled(dim, "Read "+humanize.Count(read, "task")+"…"))
		}
		if keep(task) {
			if tasks = append(tasks, task); len(tasks) == limit {
				break
			}
		}
	}
	if read == 0 {
		return tasks, r.checkFilterNames(ctx, filter)
	}
	return tasks, nil
}

// checkFilterNames returns an error if a filter names an agent or policy that is not
// configured. The API accepts such filters, because tasks can outlive their agents and
// policies. So call this only when nothing matched.
func (r *remote) checkFilterNames(ctx context.Context, f api.Filter) error {
	if f.Agent != "" && !strings.Contains(f.Agent, "://") {
		agents, err := r.api.Agents(ctx)
		if known := agentNames(agents); err == nil && !slices.Contains(known, f.Agent) {
			return fmt.Errorf("unknown agent %q; %s", f.Agent, humanize.Hint(f.Agent, known))
		}
	}
	if f.Policy != "" {
		policies, err := r.api.Policies(ctx)
		var known []string
		for _, p := range policies {
			known = append(known, p.Name)
		}
		if err == nil && !slices.Contains(known, f.Policy) {
			return fmt.Errorf("unknown policy %q; %s", f.Policy, humanize.Hint(f.Policy, known))
		}
	}
	return nil
}

func agentNames(agents []api.Agent) (names []string) {
	for _, a := range agents {
		names = append(names, a.Name)
	}
	return names
}

func isOpen(t api.Task) bool { return t.Phase != api.PhaseClosed }
