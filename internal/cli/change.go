package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// bulkHelp ends the help of each command that uses bindChange.
const bulkHelp = `

Name tasks by useby's ids, or one by --agent with --task-id. Or select open tasks
with the filters. If more than one matches, they are only listed; add --apply to
change them.`

// change is something that a command does to a task.
type change struct {
	verb, done string
	apply      func(ctx context.Context, id string) (api.Task, error)
	// unchanged, if set, reports whether apply had nothing to do, and whyUnchanged explains that.
	unchanged    func(before, after api.Task) bool
	whyUnchanged string
	// warn, if set, is called with the chosen tasks, in a preview and before any change.
	warn func(tasks []api.Task)
	// foresee, if set, is called before named tasks are changed. What it returns is called last,
	// with those that accepted the change, to print what else will happen.
	foresee func(ctx context.Context, tasks []api.Task) func(changed []api.Task)
}

func (ch change) warnOf(tasks ...api.Task) {
	if ch.warn != nil {
		ch.warn(tasks)
	}
}

// aftermath calls foresee, if the change has one and the output is for a person.
func (r *remote) aftermath(ctx context.Context, ch change, tasks ...api.Task) func(changed []api.Task) {
	if ch.foresee == nil || r.asJSON {
		return func([]api.Task) {}
	}
	return ch.foresee(ctx, tasks)
}

// bulkResult is the result of a change to several named tasks, or to those that filters chose.
type bulkResult struct {
	// Applied is false if the tasks were only listed.
	Applied bool `json:"applied"`
	// Tasks holds the tasks that accepted the change, or in a preview those that match.
	Tasks []api.Task `json:"tasks"`
	// Unchanged holds the ids of those among them that needed no change. Only reapply sets it.
	Unchanged []string `json:"unchanged,omitzero"`
	// Finished holds the ids of those that ended by themselves in the meantime.
	Finished []string      `json:"finished"`
	Failures []bulkFailure `json:"failures"`
}

type bulkFailure struct {
	ID    string `json:"id"`
	Error string `json:"error"`
}

// bindChange makes cmd apply a change to the named tasks, or to all that its filters match.
func (r *remote) bindChange(cmd *cobra.Command, ch change) *cobra.Command {
	var (
		filter api.Filter
		apply  bool
	)
	cmd.GroupID, cmd.Args = groupTasks, idArgs
	cmd.ValidArgsFunction = r.completeTasks(api.Filter{Open: true, Phase: api.PhaseWatching})
	cmd.Flags().BoolVar(&apply, "apply", false, "go ahead even if more than one task matches")
	r.filterFlags(cmd, &filter)
	return r.bind(cmd, func(ctx context.Context, args []string) error {
		switch {
		case len(args) > 0 || namesOneTask(filter):
			return r.changeNamed(ctx, args, filter, ch)
		case filter == api.Filter{}:
			return usageErrorf("no tasks selected to %s; give useby's id, --agent with --task-id, or a filter such as --agent or --policy", ch.verb)
		case onlyClosed(filter):
			return usageErrorf("those filters match only closed tasks, which cannot be changed")
		}
		return r.changeMany(ctx, filter, ch, apply)
	})
}

// changeNamed changes the tasks that useby's ids in args name, or the one that name does.
func (r *remote) changeNamed(ctx context.Context, args []string, name api.Filter, ch change) error {
	if len(args) <= 1 {
		return r.changeOne(ctx, args, name, ch)
	}
	tasks, notFound, err := r.findTasks(ctx, args, name)
	if err != nil {
		return err
	}
	slices.SortFunc(tasks, explain.BySoonestCancel)
	ch.warnOf(tasks...)
	printAftermath := r.aftermath(ctx, ch, tasks...)
	result := r.changeEach(ctx, tasks, ch)
	defer printAftermath(result.Tasks)
	result.Failures = append(result.Failures, notFound...)
	if !r.asJSON && len(result.Tasks) > 0 {
		r.out.printPreview(result.Tasks, r.now())
	}
	return r.printBulkResult(ch, result, len(tasks)+len(notFound))
}

func (r *remote) changeOne(ctx context.Context, args []string, name api.Filter, ch change) error {
	before, err := r.findTask(ctx, args, name)
	if err != nil {
		return err
	}
	ch.warnOf(before)
	printAftermath := r.aftermath(ctx, ch, before)
	after, err := ch.apply(ctx, before.ID)
	if err != nil {
		return err
	}
	defer printAftermath([]api.Task{after})
	if ch.unchanged != nil && ch.unchanged(before, after) && !r.asJSON {
		r.out.printLine(bold, "%s (task %s at %s) did not change: %s.", after.ID, after.TaskID, after.Agent, ch.whyUnchanged)
		return nil
	}
	return r.printChanged(ctx, ch.done, after)
}

// printChanged says what was done to a task, and what happens to it next.
func (r *remote) printChanged(ctx context.Context, done string, t api.Task) error {
	if r.asJSON {
		return r.out.printJSON(t)
	}
	r.out.printLine(bold, "%s %s (task %s at %s).", done, t.ID, t.TaskID, t.Agent)
	r.out.printLine(plain, "%s", explain.Task(t, r.agentPaused(ctx, t), r.now()))
	r.out.warnOfStamp(t, r.now())
	return nil
}

func (r *remote) changeMany(ctx context.Context, filter api.Filter, ch change, apply bool) error {
	// List all the tasks first, because changing them could shift the list's pages.
	tasks, err := r.listOpenTasks(ctx, filter)
	if err != nil {
		return err
	}
	slices.SortFunc(tasks, explain.BySoonestCancel)
	if !r.asJSON && len(tasks) > 0 {
		r.out.printPreview(tasks, r.now())
	}
	ch.warnOf(tasks...)
	if len(tasks) <= 1 || apply {
		return r.printBulkResult(ch, r.changeEach(ctx, tasks, ch), len(tasks))
	}

	// This is an error, so that a script that expects one match does not silently do nothing.
	err = fmt.Errorf("nothing was changed; add --apply to %s these %d tasks", ch.verb, len(tasks))
	if r.asJSON {
		return errors.Join(r.out.printJSON(bulkResult{Tasks: tasks, Finished: []string{}, Failures: []bulkFailure{}}), err)
	}
	return err
}

// changeEach changes the tasks in order, a few at a time, and continues after a failure.
func (r *remote) changeEach(ctx context.Context, tasks []api.Task, ch change) bulkResult {
	result := bulkResult{Applied: true, Tasks: []api.Task{}, Finished: []string{}, Failures: []bulkFailure{}}
	if ch.unchanged != nil {
		result.Unchanged = []string{}
	}
	var (
		group errgroup.Group
		mu    sync.Mutex
	)
	group.SetLimit(maxConcurrentCalls)
	r.err.showProgress(0, len(tasks), 0)
	for _, t := range tasks {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil // bulkResult.err counts the tasks that were never tried.
			}
			changed, err := ch.apply(ctx, t.ID)
			finished := err != nil && explain.IsOpen(t) && r.finishedMeanwhile(ctx, t.ID, changed, err)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil:
				result.Tasks = append(result.Tasks, changed)
				if ch.unchanged != nil && ch.unchanged(t, changed) {
					result.Unchanged = append(result.Unchanged, t.ID)
				}
			case finished:
				result.Finished = append(result.Finished, t.ID)
			case errors.Is(err, context.Canceled):
				result.Failures = append(result.Failures, bulkFailure{t.ID, "interrupted; the change may or may not have been made"})
			default:
				result.Failures = append(result.Failures, bulkFailure{t.ID, err.Error()})
			}
			r.err.showProgress(result.tried(), len(tasks), len(result.Failures))
			return nil
		})
	}
	_ = group.Wait() // Failures are in result.
	r.err.setStatusLine("")
	slices.SortFunc(result.Tasks, explain.BySoonestCancel)
	return result
}

// finishedMeanwhile reports whether a change failed only because the task had just
// finished. That is normal at a busy agent.
func (r *remote) finishedMeanwhile(ctx context.Context, id string, reply api.Task, err error) bool {
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusConflict {
		reply, _ = r.api.Task(ctx, id)
	}
	return reply.Outcome == api.OutcomeFinished
}

func (p *bulkResult) tried() int { return len(p.Tasks) + len(p.Finished) + len(p.Failures) }

func (p *bulkResult) err(total int) error {
	switch {
	case p.tried() < total:
		return fmt.Errorf("interrupted with %s not yet tried; it is safe to run this again", humanize.Count(total-p.tried(), "task"))
	case len(p.Failures) > 0:
		return fmt.Errorf("%d of %s failed; it is safe to run this again", len(p.Failures), humanize.Count(total, "task"))
	}
	return nil
}
