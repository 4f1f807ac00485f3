package console

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// maxSelected is how many tasks one action can change, within callTimeout.
const maxSelected = 100

// selectedIDs returns the ids in the form, each once.
func (r *request) selectedIDs() (ids []string, err error) {
	given := r.Form["id"]
	if len(given) == 0 || len(given) > maxSelected {
		return nil, invalid("Select from 1 to %d tasks. To change more, use the useby command.", maxSelected)
	}
	for _, id := range given {
		if !task.IsID(id) {
			return nil, invalid("%.100q is not one of useby's ids.", id)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// previewSelection starts the dialog of an action on several tasks. It lists those that the
// action can change, in the order in which to change them, and explains the others.
func (r *request) previewSelection(verb string, changeable func(api.Task) bool) (*dialog, []api.Task, error) {
	ids, err := r.selectedIDs()
	if err != nil {
		return nil, nil, err
	}
	found, err := findEach(r, ids, r.api.Task)
	if err != nil {
		return nil, nil, err
	}
	agents, err := r.agents()
	if err != nil {
		return nil, nil, err
	}
	slices.SortFunc(found, explain.BySoonestCancel)
	d := &dialog{Title: verb, Subject: url.Values{}}
	var tasks, others []api.Task
	for _, t := range found {
		if changeable(t) {
			tasks = append(tasks, t)
			d.Subject.Add("id", t.ID)
		} else {
			others = append(others, t)
		}
	}
	r.sayWhyNot(d, others)
	if missing := len(ids) - len(found); missing > 0 {
		d.say(explain.Warning, "useby no longer has "+humanize.Count(missing, "selected task")+".")
	}
	if len(tasks) > 0 {
		d.Title = verb + " " + humanize.Count(len(tasks), "task")
		d.Confirm, d.Rows = d.Title, r.rows("preview", tasks, agents)
	}
	return d, tasks, nil
}

// sayWhyNot explains the selected tasks that an action cannot change.
func (r *request) sayWhyNot(d *dialog, tasks []api.Task) {
	const explained = 3
	for _, t := range tasks[:min(len(tasks), explained)] {
		d.say(explain.Warning, fmt.Sprintf("It is too late for %s. %s", shortID(t.TaskID), explain.Task(t, false, r.now)))
	}
	if more := len(tasks) - explained; more > 0 {
		d.say(explain.Warning, "It is too late for "+humanize.Count(more, "other task")+" too.")
	}
	if i := slices.IndexFunc(tasks, func(t api.Task) bool { return howToStop(t) != "" }); i >= 0 {
		d.say(explain.Plain, howToStop(tasks[i]))
	}
}

// howToStop is empty unless a clock's cancel has begun. A caller's cancel is never withdrawn.
func howToStop(t api.Task) string {
	if t.Phase != api.PhaseCanceling || explain.CancelWasRequested(t) {
		return ""
	}
	return "A clock's cancel that has not taken effect can still be stopped: pause the agent, release the task, or reapply a durable policy."
}

// changeSelection changes each selected task, and goes on after a failure. It leaves in the form
// only the tasks that failed.
func (r *request) changeSelection(change func(context.Context, string) (api.Task, error)) (changed []api.Task, failure error) {
	ids, err := r.selectedIDs()
	if err != nil {
		return nil, err
	}
	tasks, errs := callEach(r, ids, change)
	r.Form.Del("id")
	for i, err := range errs {
		if err == nil {
			changed = append(changed, tasks[i])
			continue
		}
		r.Form.Add("id", ids[i])
		// An outage matters more than a refusal, because that change may yet be made.
		if failure == nil || refusal(err) == 0 {
			failure = err
		}
	}
	if failed := len(ids) - len(changed); failed > 0 && len(ids) > 1 {
		failure = fmt.Errorf("%d of %d failed: %w", failed, len(ids), failure)
	}
	return changed, failure
}
