package console

import (
	"fmt"
	"slices"
	"strings"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
)

const (
	cancelIsFinal = "A cancel is final: the task cannot be resumed."
	cancelMayLand = "A cancel that has already been sent may still take effect."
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
	t = &tasks[0]
	// Someone who has just renewed the task, answered it or changed its policy means it to live.
	d.Basis = fmt.Sprintf("%d %s %s@%s", t.Renewals, t.State, t.Policy, t.PolicyRevision)
	return d, t, nil
}

func previewCancel(r *request) (*dialog, error) {
	d, t, err := r.previewOne("Cancel")
	if t == nil {
		return d, err
	}
	d.Title, d.Confirm, d.Dangerous, d.NeedsReason = "Cancel this task?", "Cancel the task", true, true
	d.say(explain.Bad, cancelIsFinal+" No policy, pause or renewal holds it back.")
	r.sayWhatStops(d, []api.Task{*t}, 1)
	return d, nil
}

// sayWhatStops says what else the cancel of total tasks would stop. listed is the first of them.
func (r *request) sayWhatStops(d *dialog, listed []api.Task, total int) {
	var ids []string
	for _, t := range listed {
		ids = append(ids, t.ID)
	}
	found, errs := callEach(r, ids, r.api.Tree)
	trees := map[string]*api.Tree{}
	for i, tree := range found {
		if errs[i] != nil {
			continue
		}
		trees[ids[i]] = &tree
		for _, relative := range tree.Descendants {
			if relative.Follows && len(d.Following) < maxRelatives && !slices.Contains(d.Following, relative) {
				d.Following = append(d.Following, relative)
			}
		}
	}
	cascade := explain.CountCascade(listed, trees)
	if cascade.Unread {
		// The count is then too low, which the person must have been told.
		d.Basis += " unread"
	}
	cascade.Unread = cascade.Unread || total > len(listed)
	d.Stops = total + cascade.Following

	sentences := cascade.Sentences(explain.WillFollow, willStay)
	for _, text := range sentences {
		d.say(explain.Warning, text)
	}
	switch {
	case cascade.Unread:
		d.say(explain.Warning, "Not all descendants were counted, so other tasks may stop too.")
	case len(sentences) == 0:
		d.say(explain.Plain, "There are no open descendants that you can see.")
	}
	d.say(explain.Faint, "A task at an agent that you may not use is not counted, and nor are its descendants. They can follow too.")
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
