package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// maxConcurrentCalls is low, to leave most of the API's capacity for registrations.
const maxConcurrentCalls = 8

var errIDAndFlags = usageErrorf("give either useby's ids or flags that select tasks, not both")

// idArgs accepts any number of ids. A stray word among them may be part of a value whose flag
// or quotes are missing, as in "cancel ID duplicate of ID", so the whole line is refused.
func idArgs(_ *cobra.Command, args []string) error {
	if i := slices.IndexFunc(args, func(arg string) bool { return !task.IsID(arg) }); i >= 0 && len(args) > 1 {
		return usageErrorf("unexpected argument %q, which is not one of useby's ids; %s", args[i], strayWordHint)
	}
	return nil
}

// taskNameFlags adds the flags that identify a task by its agent and the agent's id for it.
func (r *remote) taskNameFlags(cmd *cobra.Command, f *api.Filter) {
	textFlag(cmd, &f.Agent, "agent", "AGENT", "the agent's name or url", r.completeAgents())
	textFlag(cmd, &f.TaskID, "task-id", "ID", "the agent's id for the task", cobra.NoFileCompletions)
	textFlag(cmd, &f.Tenant, "tenant", "TENANT", "the A2A tenant", cobra.NoFileCompletions)
}

// idFlag adds a flag that takes one of useby's ids. hint says what to do with any other text.
func (r *remote) idFlag(cmd *cobra.Command, target *string, name, usage, hint string) {
	onceFlag(cmd, name, "ID", usage, func(value string) error {
		if !task.IsID(value) {
			return fmt.Errorf("%q is not one of useby's ids; %s", value, hint)
		}
		*target = value
		return nil
	})
	completeFlag(cmd, name, r.completeTasks(api.Filter{Open: true}))
}

// namesOneTask reports whether a filter has only an agent, a task id and perhaps a tenant.
func namesOneTask(f api.Filter) bool {
	return f.Agent != "" && f.TaskID != "" && f == api.Filter{Agent: f.Agent, TaskID: f.TaskID, Tenant: f.Tenant}
}

// findTask returns the task that useby's id in args, or taskNameFlags, identifies.
func (r *remote) findTask(ctx context.Context, args []string, name api.Filter) (api.Task, error) {
	switch {
	case len(args) > 0 && name != api.Filter{}:
		return api.Task{}, errIDAndFlags
	case len(args) > 0:
		return r.taskByID(ctx, args[0])
	case !namesOneTask(name):
		return api.Task{}, usageErrorf("name the task: give useby's id, or --agent with --task-id")
	}

	// The API returns an exact match first. If there is none, scan the whole table for
	// other tenants that have a task with this id.
	tasks, err := r.listTasks(ctx, name, 1, anyTask)
	if err == nil && len(tasks) == 1 && tasks[0].Tenant != name.Tenant {
		tasks, err = r.listTasks(ctx, name, 0, anyTask)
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

// findTasks returns the tasks that several of useby's ids name, in their order and each once.
// It continues after a failure.
func (r *remote) findTasks(ctx context.Context, args []string, name api.Filter) ([]api.Task, []bulkFailure, error) {
	if name != (api.Filter{}) {
		return nil, nil, errIDAndFlags
	}
	var ids []string
	for _, id := range args {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	var group errgroup.Group
	group.SetLimit(maxConcurrentCalls)
	found, errs := make([]api.Task, len(ids)), make([]error, len(ids))
	for i, id := range ids {
		group.Go(func() error {
			found[i], errs[i] = r.taskByID(ctx, id)
			return nil
		})
	}
	_ = group.Wait() // Failures are in errs.

	tasks, failures := []api.Task{}, []bulkFailure{}
	for i, err := range errs {
		if err != nil {
			failures = append(failures, bulkFailure{ids[i], err.Error()})
		} else {
			tasks = append(tasks, found[i])
		}
	}
	return tasks, failures, ctx.Err()
}

func (r *remote) taskByID(ctx context.Context, id string) (api.Task, error) {
	t, err := r.api.Task(ctx, id)
	if isNotFound(err) {
		err = fmt.Errorf("%w (if this is the agent's id for the task, give it with --agent and --task-id)", err)
	}
	return t, err
}

func isNotFound(err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Status == http.StatusNotFound
}

func agentNames(agents []api.Agent) (names []string) {
	for _, a := range agents {
		names = append(names, a.Name)
	}
	return names
}
