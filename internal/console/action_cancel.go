package console

import (
	"fmt"
	"strings"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
)

const (
	cancelIsFinal = "A cancel is final: the task cannot be resumed."
	willStay      = "will not follow, and may keep running."
)

// previewOne starts the dialog of an action that takes a single open task.
func (r *request) previewOne(verb string) (d *dialog, t *api.Task, err error) {
	if len(r.Form["id"]) != 1 {
		return nil, nil, invalid("Choose one task.")
	}
	d, tasks, err := r.previewSelection(verb, explain.IsOpen)
	if err != nil || len(tasks) == 0 {
		return d, nil, err
	}
	return d, &tasks[0], nil
}

func previewCancel(r *request) (*dialog, error) {
	d, t, err := r.previewOne("Cancel")
	if t == nil {
		return d, err
	}
	d.Title, d.Confirm, d.Dangerous, d.NeedsReason = "Cancel this task?", "Cancel the task", true, true
	d.say(explain.Bad, cancelIsFinal+" useby sends it now, whatever the policy, a pause or a renewal says.")
	trees, cascade := r.cascadeOf([]api.Task{*t})
	sentences := cascade.Sentences(explain.WillFollow, willStay)
	for _, text := range sentences {
		d.say(explain.Warning, text)
	}
	switch {
	case cascade.Unread:
		d.say(explain.Warning, "Its descendants could not be read, so other tasks may stop with it.")
	case len(sentences) == 0:
		d.say(explain.Plain, "It has no open descendants at the agents that you may use.")
	default:
		d.Following = followers(trees[t.ID])
	}
	// Someone who has just renewed the task, or answered it, means it to live.
	d.Basis = fmt.Sprint(cascade.Following, t.RenewedUntil.UnixMilli(), t.Policy, t.State)
	return d, nil
}

func followers(tree *api.Tree) (following []api.Relative) {
	for _, d := range tree.Descendants {
		if d.Follows && len(following) < maxChildren {
			following = append(following, d)
		}
	}
	return following
}

// cascadeOf counts what else the cancel of these tasks would stop.
func (r *request) cascadeOf(tasks []api.Task) (map[string]*api.Tree, explain.Cascade) {
	var ids []string
	for _, t := range tasks {
		ids = append(ids, t.ID)
	}
	found, errs := callEach(r, ids, r.api.Tree)
	trees := map[string]*api.Tree{}
	for i, err := range errs {
		if err == nil {
			trees[ids[i]] = &found[i]
		}
	}
	return trees, explain.CountCascade(tasks, trees)
}

func cancel(r *request) (done string, err error) {
	reason := strings.TrimSpace(r.FormValue("reason"))
	if reason == "" {
		return "", invalid("A cancel needs a reason.")
	}
	if _, err := r.api.Cancel(r.Context(), r.FormValue("id"), api.Why{Reason: reason}); err != nil {
		return "", err
	}
	return "The cancel has begun.", nil
}
