package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func showCommand(std *stdio) *cobra.Command {
	r := &remote{stdio: std}
	var name api.Filter
	cmd := &cobra.Command{
		Use:               "show [ID...]",
		GroupID:           groupTasks,
		Short:             "Show what happened to a task, why, and what happens next",
		Long:              "Show what happened to a task, why, and what happens next. For an open task, this\nalso previews a cancel: its tree marks the descendants that would follow it.",
		Example:           "  useby show --agent quotes --task-id 7f3c",
		Args:              idArgs,
		ValidArgsFunction: r.completeTasks(api.Filter{}),
	}
	r.taskNameFlags(cmd, &name)
	return r.bind(cmd, func(ctx context.Context, args []string) error {
		if len(args) > 1 {
			return r.showSeveral(ctx, args, name)
		}
		task, err := r.findTask(ctx, args, name)
		if err != nil {
			return err
		}
		if r.asJSON {
			return r.out.printJSON(task)
		}
		r.show(ctx, task)
		return nil
	})
}

func (r *remote) showSeveral(ctx context.Context, ids []string, name api.Filter) error {
	tasks, failures, err := r.findTasks(ctx, ids, name)
	if err != nil {
		return err
	}
	if r.asJSON {
		err = r.out.printJSON(api.TaskList{Tasks: tasks})
	} else {
		r.show(ctx, tasks...)
	}
	if r.printFailures(failures); len(failures) > 0 {
		return errors.Join(err, fmt.Errorf("%d of %s could not be shown", len(failures), humanize.Count(len(tasks)+len(failures), "task")))
	}
	return err
}

func (r *remote) show(ctx context.Context, tasks ...api.Task) {
	trees := r.fetchTrees(ctx, tasks, previewTreeTimeout)
	for i, t := range tasks {
		if i > 0 {
			r.out.blankLine()
		}
		r.showOne(ctx, t, trees[t.ID])
	}
}

// showOne prints a task. tree is nil if it could not be read.
func (r *remote) showOne(ctx context.Context, t api.Task, tree *api.Tree) {
	now, paused := r.now(), r.agentPaused(ctx, t)
	r.out.printLine(bold, "Task %s at %s", t.TaskID, t.Agent)
	r.out.printLine(cellOf(explain.Status(t, now)).style, "%s", explain.Task(t, paused, now))
	r.out.warnOfStamp(t, now)
	r.out.blankLine()

	var rows [][]cell
	add := func(name string, style style, text string) {
		if text != "" {
			rows = append(rows, []cell{{dim, name}, {style, text}})
		}
	}
	add("id", plain, t.ID)
	if t.Adopted {
		add("adopted", plain, explain.Ago(t.CreatedAt, now)+"; its clocks started then, and no sender has registered it")
	}
	add("tenant", plain, t.Tenant)
	add("context", plain, t.ContextID)
	add("refers to", plain, strings.Join(t.ReferenceTaskIDs, ", "))
	add("parent", plain, describeParent(t.Parent))
	if t.Outcome == api.OutcomeExpired && t.Clock == policy.Orphaned {
		add("stopped by", red, describeOrphaner(t, tree))
	} else {
		add("orphaned by", yellow, describeOrphaner(t, tree))
	}
	for _, label := range explain.Labels(t) {
		add("label", plain, label)
	}
	if t.LastLookAt.IsZero() {
		add("state", plain, "not seen yet")
	} else {
		add("state", plain, fmt.Sprintf("%s, as seen %s", t.State, explain.Ago(t.LastLookAt, now)))
	}
	add("policy", plain, fmt.Sprintf("%s, revision %s%s", t.Policy, t.PolicyRevision, r.describePolicyChange(ctx, t)))
	if at := explain.CancelTime(t); !at.IsZero() {
		add("cancel at", plain, fmt.Sprintf("%s (%s)", explain.LocalTime(at, now), humanize.Relative(at, now)))
	}
	if t.UsefulBy.After(t.CreatedAt) {
		add("useful by", plain, fmt.Sprintf("%s, %s after it was created", humanize.Relative(t.UsefulBy, now), humanize.Span(t.UsefulBy.Sub(t.CreatedAt))))
	} else if !t.UsefulBy.IsZero() {
		add("useful by", plain, humanize.Relative(t.UsefulBy, now))
	}
	if !t.Stamp.IsZero() {
		add("stamp", plain, humanize.Relative(t.Stamp, now)+"; the agent was told this time")
	}
	add("last error", yellow, t.LastError)
	r.out.printTable(2, rows)
	r.out.blankLine()
	r.out.printTree(t, tree)
	r.out.printTimeline(t, paused, now)
}

// agentPaused reports whether an open task's agent is paused. If the call fails it
// only warns, so that the task can still be shown.
func (r *remote) agentPaused(ctx context.Context, t api.Task) bool {
	if !explain.IsOpen(t) {
		return false
	}
	agents, err := r.api.Agents(ctx)
	if err != nil {
		r.err.printLine(yellow, "Could not tell whether %s is paused: %v", t.Agent, err)
		return t.Held
	}
	i := slices.IndexFunc(agents, func(a api.Agent) bool { return a.Name == t.Agent })
	if i < 0 {
		return false
	}
	r.err.warnIfPartial(agents[i])
	return agents[i].Paused
}

// describePolicyChange returns a note if the task's policy has changed since the task got it.
func (r *remote) describePolicyChange(ctx context.Context, t api.Task) string {
	policies, err := r.api.Policies(ctx)
	i := slices.IndexFunc(policies, func(p api.NamedPolicy) bool { return p.Name == t.Policy })
	switch {
	case err != nil:
		return " (could not check whether it has changed)"
	case i < 0:
		return " (no longer configured)"
	case policies[i].Revision == t.PolicyRevision:
		return ""
	case explain.IsOpen(t):
		return fmt.Sprintf(" (the current revision is %s; run useby reapply to move the task to it)", policies[i].Revision)
	}
	return fmt.Sprintf(" (the current revision is %s)", policies[i].Revision)
}
