package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// filterFlags adds the filters that list and the commands that change tasks share.
func (r *remote) filterFlags(cmd *cobra.Command, f *api.Filter) {
	r.taskNameFlags(cmd, f)
	textFlag(cmd, &f.ContextID, "context-id", "ID", "only tasks in this A2A context", cobra.NoFileCompletions)
	textFlag(cmd, &f.ReferenceTaskID, "reference-task-id", "ID", "only tasks that refer to this A2A task", cobra.NoFileCompletions)
	r.idFlag(cmd, &f.Parent, "parent", "only the children of the task with this useby id", "find it with useby show --agent AGENT --task-id ID")
	labelFilterFlag(cmd, &f.Labels)
	textFlag(cmd, &f.Policy, "policy", "POLICY", "only tasks with this policy", r.completePolicies())
	onlyFlag(cmd, &f.Open, "open", "only tasks that are not closed")
	onlyFlag(cmd, &f.Attention, "attention", "only open tasks that need a person")
	durationFlag(cmd, &f.CancelWithin, "cancel-within", "only open tasks that a clock will cancel within this time, such as 1h")
	durationFlag(cmd, &f.ClosedWithin, "closed-within", "only tasks that closed within this time")
	choiceFlag(cmd, &f.Phase, "phase", api.PhaseWatching, api.PhaseCanceling, api.PhaseClosed)
	choiceFlag(cmd, &f.State, "state", api.StateUnknown, api.StateSubmitted, api.StateWorking, api.StateInputRequired,
		api.StateAuthRequired, api.StateCompleted, api.StateFailed, api.StateCanceled, api.StateRejected)
}

func labelFilterFlag(cmd *cobra.Command, target *api.LabelFilter) {
	eachPairFlag(cmd, "label", "only tasks with this label; repeat to require more", func(key, value string) {
		*target = api.Labeled(append(target.Pairs(), key+"="+value)...)
	})
}

// onlyClosed reports whether a filter can match no open task.
func onlyClosed(f api.Filter) bool {
	return f.Phase == api.PhaseClosed || f.State.Terminal() || f.Outcome != "" || f.ClosedWithin != 0
}

// onlyOpen reports whether a filter can match no closed task.
func onlyOpen(f api.Filter) bool { return f.Open || f.Attention || f.CancelWithin != 0 }

// matchingTasks yields the tasks that match, and never one that does not, even if the server
// is older than the filter. An error is the last thing that it yields.
func (r *remote) matchingTasks(ctx context.Context, filter api.Filter) iter.Seq2[api.Task, error] {
	return func(yield func(api.Task, error) bool) {
		for task, err := range r.api.Tasks(ctx, filter) {
			unknown := refusedParameter(err)
			if err == nil {
				unknown = ignoredParameter(filter, task)
			}
			switch {
			case unknown == "open":
				// This filter is needed in every incident, so apply it here if the server cannot.
				filter.Open = false
				for task, err := range r.matchingTasks(ctx, filter) {
					if (err != nil || explain.IsOpen(task)) && !yield(task, err) {
						break
					}
				}
				return
			case unknown != "":
				yield(api.Task{}, fmt.Errorf("the server does not know the filter %q, because it is older than this command; upgrade it, or use other filters", unknown))
				return
			case err == nil && filter.Open && !explain.IsOpen(task):
			case !yield(task, err):
				return
			}
		}
	}
}

// refusedParameter returns the query parameter that a server says it does not know, if any.
func refusedParameter(err error) string {
	if problem, ok := errors.AsType[*api.Problem](err); ok && strings.Contains(problem.Detail, "unknown parameter") {
		return problem.Field
	}
	return ""
}

// ignoredParameter returns a parameter that should have kept a task out of a list, if any. It
// compares no times, because this machine's clock may differ from the server's.
func ignoredParameter(f api.Filter, t api.Task) string {
	switch {
	case f.Attention && t.Attention == "":
		return "attention"
	case f.CancelWithin != 0 && t.CancelAt.IsZero():
		return "cancelWithin"
	case f.ClosedWithin != 0 && explain.IsOpen(t):
		return "closedWithin"
	case !f.Labels.Matches(t.Labels):
		return "label"
	case f.ReferenceTaskID != "" && !slices.Contains(t.ReferenceTaskIDs, f.ReferenceTaskID):
		return "referenceTaskId"
	case f.Parent != "" && (t.Parent == nil || t.Parent.ID != f.Parent):
		return "parent"
	}
	return ""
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
	for task, err := range r.matchingTasks(ctx, filter) {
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

func anyTask(api.Task) bool { return true }

// listOpenTasks returns the open tasks that match.
func (r *remote) listOpenTasks(ctx context.Context, filter api.Filter) ([]api.Task, error) {
	open := filter
	open.Open = true
	tasks, err := r.listTasks(ctx, open, 0, anyTask)
	if _, unknown := errors.AsType[unknownName](err); unknown && !onlyOpen(filter) {
		// A name that closed tasks still have is no typing mistake. This lets a script release
		// a removed agent's tasks twice.
		_, err = r.listTasks(ctx, filter, 1, anyTask)
	}
	return tasks, err
}

// unknownName is a filter's agent or policy that is not configured.
type unknownName struct{ error }

// checkFilterNames returns an unknownName if a filter has one. The API accepts such filters,
// because tasks can outlive their agents and policies. So call this only when nothing matched.
func (r *remote) checkFilterNames(ctx context.Context, f api.Filter) error {
	if f.Agent != "" && !strings.Contains(f.Agent, "://") {
		agents, err := r.api.Agents(ctx)
		if known := agentNames(agents); err == nil && !slices.Contains(known, f.Agent) {
			return unknownName{fmt.Errorf("unknown agent %q; %s", f.Agent, humanize.Hint(f.Agent, known))}
		}
	}
	if f.Policy != "" {
		policies, err := r.api.Policies(ctx)
		var known []string
		for _, p := range policies {
			known = append(known, p.Name)
		}
		if err == nil && !slices.Contains(known, f.Policy) {
			return unknownName{fmt.Errorf("unknown policy %q; %s", f.Policy, humanize.Hint(f.Policy, known))}
		}
	}
	return nil
}
