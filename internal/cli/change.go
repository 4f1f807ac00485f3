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

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// changesAtOnce leaves most of the API's capacity to those who are registering.
const changesAtOnce = 8

// change is something that a command does to a task.
type change struct {
	verb, done string
	apply      func(ctx context.Context, id string) (api.Task, error)
}

// report is the result of a change to the tasks that filters chose.
type report struct {
	// Applied is false if the tasks were only listed.
	Applied bool `json:"applied"`
	// Tasks holds those that were changed, as they now stand, or those that would be.
	Tasks []api.Task `json:"tasks"`
	// Finished holds the ids of those that ended by themselves in the meantime.
	Finished []string  `json:"finished"`
	Failures []failure `json:"failures"`
}

type failure struct {
	ID    string `json:"id"`
	Error string `json:"error"`
}

// bindChange has cmd make a change to one named task, or to all that its filters match.
func (r *remote) bindChange(cmd *cobra.Command, ch change) *cobra.Command {
	var (
		filter api.Filter
		apply  bool
	)
	cmd.GroupID, cmd.Args = groupTasks, atMost(1)
	cmd.ValidArgsFunction = r.completeTasks(api.Filter{Phase: api.PhaseWatching})
	cmd.Flags().BoolVar(&apply, "apply", false, "go ahead even if more than one task matches")
	r.filterFlags(cmd, &filter)
	return r.bind(cmd, func(ctx context.Context, args []string) error {
		switch {
		case len(args) > 0 || namesOne(filter):
			return r.changeOne(ctx, args, filter, ch)
		case filter == api.Filter{}:
			return usageErrorf("no tasks selected to %s; give useby's id, --agent with --task-id, or a filter such as --agent or --policy", ch.verb)
		case filter.Phase == api.PhaseClosed || filter.State.Terminal():
			return usageErrorf("those filters match only closed tasks, which cannot be changed")
		}
		return r.changeMany(ctx, filter, ch, apply)
	})
}

func (r *remote) changeOne(ctx context.Context, args []string, name api.Filter, ch change) error {
	task, err := r.find(ctx, args, name)
	if err != nil {
		return err
	}
	if task, err = ch.apply(ctx, task.ID); err != nil {
		return err
	}
	return r.announce(ctx, ch.done, task)
}

// announce says what was done to a task, and what happens to it next.
func (r *remote) announce(ctx context.Context, done string, t api.Task) error {
	if r.asJSON {
		return r.out.json(t)
	}
	r.out.say(bold, "%s %s (task %s at %s).", done, t.ID, t.TaskID, t.Agent)
	r.out.say(plain, "%s", verdict(t, r.paused(ctx, t), r.now()))
	return nil
}

func (r *remote) changeMany(ctx context.Context, filter api.Filter, ch change, apply bool) error {
	// Every task is found before any is changed, so that a change cannot shift the pages.
	tasks, err := r.collect(ctx, filter, 0, isOpen)
	if err != nil {
		return err
	}
	slices.SortFunc(tasks, byUrgency)
	if !r.asJSON && len(tasks) > 0 {
		r.out.preview(tasks, r.now())
	}

	result := report{Tasks: tasks, Finished: []string{}, Failures: []failure{}}
	if len(tasks) > 1 && !apply {
		// This fails, so that a script which works on one task cannot silently skip two.
		err = fmt.Errorf("nothing was changed; add --apply to %s these %d tasks", ch.verb, len(tasks))
	} else {
		result.Applied, result.Tasks = true, []api.Task{}
		r.changeEach(ctx, tasks, ch, &result)
		err = result.shortfall(len(tasks))
	}
	switch {
	case r.asJSON:
		return errors.Join(r.out.json(result), err)
	case len(tasks) == 0:
		r.out.say(plain, "No open tasks match.")
	case result.Applied:
		r.summarise(ch, result)
	}
	return err
}

// changeEach changes the tasks in order, a few at a time, and goes on past a failure.
func (r *remote) changeEach(ctx context.Context, tasks []api.Task, ch change, result *report) {
	var (
		group errgroup.Group
		mu    sync.Mutex
	)
	group.SetLimit(changesAtOnce)
	r.err.progress(0, len(tasks), 0)
	for _, t := range tasks {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil // shortfall counts the tasks that were never tried.
			}
			changed, err := ch.apply(ctx, t.ID)
			finished := err != nil && r.finishedMeanwhile(ctx, t.ID, changed, err)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err == nil:
				result.Tasks = append(result.Tasks, changed)
			case finished:
				result.Finished = append(result.Finished, t.ID)
			case errors.Is(err, context.Canceled):
				result.Failures = append(result.Failures, failure{t.ID, "interrupted; the change may or may not have been made"})
			default:
				result.Failures = append(result.Failures, failure{t.ID, err.Error()})
			}
			r.err.progress(result.tried(), len(tasks), len(result.Failures))
			return nil
		})
	}
	_ = group.Wait() // Failures are in the report.
	r.err.status("")
	slices.SortFunc(result.Tasks, byUrgency)
}

// finishedMeanwhile reports whether a change failed only because the task had no
// more need of it, as some always will at a busy agent.
func (r *remote) finishedMeanwhile(ctx context.Context, id string, reply api.Task, err error) bool {
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusConflict {
		reply, _ = r.api.Task(ctx, id)
	}
	return reply.Outcome == api.OutcomeFinished
}

func (p *report) tried() int { return len(p.Tasks) + len(p.Finished) + len(p.Failures) }

func (p *report) shortfall(total int) error {
	switch {
	case p.tried() < total:
		return fmt.Errorf("interrupted with %s not yet tried; it is safe to run this again", humanize.Count(total-p.tried(), "task"))
	case len(p.Failures) > 0:
		return fmt.Errorf("%d of %s failed; it is safe to run this again", len(p.Failures), humanize.Count(total, "task"))
	}
	return nil
}

func (r *remote) summarise(ch change, result report) {
	for _, f := range result.Failures {
		r.err.say(red, "%s: %s", f.ID, f.Error)
	}
	r.out.say(bold, "%s %s.", ch.done, humanize.Count(len(result.Tasks), "task"))
	if n := len(result.Finished); n > 0 {
		r.out.say(plain, "%s finished in the meantime.", humanize.Count(n, "other task"))
	}
	if len(result.Tasks) > 0 && isOpen(result.Tasks[0]) {
		r.out.say(plain, "The most urgent is now %s: %s.", result.Tasks[0].ID, status(result.Tasks[0], r.now()).text)
	}
}
