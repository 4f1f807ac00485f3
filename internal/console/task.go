package console

import (
	"errors"
	"net/http"
	"slices"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
)

// maxRelatives is how many of a task's relatives a page or a preview lists.
const maxRelatives = 20

type taskView struct {
	row
	Explanation explain.Line
	Warnings    []string
	// PolicyNote says that the policy has changed since the task got it.
	PolicyNote string
	// Durable is known only while the policy has not changed.
	Durable           bool
	Created, LastLook moment
	UsefulBy          *moment
	Bars              []bar
	Past, Future      []timelineEntry
	Family            family
}

type timelineEntry struct {
	explain.Entry
	When moment
}

type family struct {
	// Ancestors starts at the root.
	Ancestors, Children []api.Relative
	// UnseenParent is a parent that is not registered, or that the caller may not see.
	UnseenParent *api.Parent
	// Descendants counts the children too. More says that there are children who are not listed.
	Descendants     int
	More, Truncated bool
}

func taskPage(r *request) (*page, error) {
	ctx, id := r.Context(), r.PathValue("id")
	t, err := r.api.Task(ctx, id)
	if errors.Is(err, api.ErrNotFound) && !task.IsID(id) {
		return nil, &api.Problem{Status: http.StatusNotFound, Detail: "That is not one of useby's ids. To find a task by its agent's id for it, use the search box."}
	} else if err != nil {
		return nil, err
	}
	clocks, err := r.api.Clocks(ctx, id, api.ClocksQuery{})
	if err != nil {
		return nil, err
	}
	tree, err := r.api.Tree(ctx, id)
	if err != nil {
		return nil, err
	}
	// Each descendant is read, and so is the index of its own children.
	r.reads += len(tree.Ancestors) + 2*len(tree.Descendants)
	agents, err := r.agents()
	if err != nil {
		return nil, err
	}
	policies, err := r.api.Policies(ctx)
	if err != nil {
		return nil, err
	}
	if explain.IsOpen(t) && clocks.At.After(t.LastLookAt) {
		r.setNow(clocks.At)
	}

	agent := agents.named(t.Agent)
	view := taskView{
		row:         r.rows("task", []api.Task{t}, agents)[0],
		Explanation: explain.Line{Tone: explain.Status(t, r.now).Tone, Text: explain.Task(t, agent.Paused, r.now)},
		PolicyNote:  policyNote(t, policies),
		Durable:     slices.ContainsFunc(policies, func(p api.NamedPolicy) bool { return p.Revision == t.PolicyRevision && p.Durable }),
		Created:     r.moment(t.CreatedAt), LastLook: r.moment(t.LastLookAt),
		Past: r.timeline(explain.Past(t)), Future: r.timeline(explain.Future(t, agent.Paused, r.now)),
		Family: familyOf(t, tree),
	}
	if view.Warnings = []string{explain.Stamp(t, r.now)}; explain.IsOpen(t) {
		view.Warnings = append(view.Warnings, explain.Partial(agent), explain.Outage(agent, r.now), howToStop(t))
	}
	if !t.UsefulBy.IsZero() {
		view.UsefulBy = new(r.moment(t.UsefulBy))
	}
	for _, reading := range clocks.Clocks {
		view.Bars = append(view.Bars, r.barOf(t, reading, clocks.At, agent.Paused))
	}
	return &page{Title: "Task " + t.TaskID, template: "task", data: view}, nil
}

func policyNote(t api.Task, policies []api.NamedPolicy) string {
	switch i := slices.IndexFunc(policies, func(p api.NamedPolicy) bool { return p.Name == t.Policy }); {
	case i < 0:
		return "It is no longer configured."
	case policies[i].Revision != t.PolicyRevision:
		return "It has changed since the task got it."
	}
	return ""
}

func (r *request) timeline(entries []explain.Entry) (shown []timelineEntry) {
	for _, entry := range entries {
		shown = append(shown, timelineEntry{entry, r.moment(entry.At)})
	}
	return shown
}

func familyOf(t api.Task, tree api.Tree) family {
	f := family{Ancestors: tree.Ancestors, Descendants: len(tree.Descendants), Truncated: explain.LacksDescendants(&tree)}
	slices.Reverse(f.Ancestors)
	if len(f.Ancestors) == 0 {
		f.UnseenParent = t.Parent
	}
	for _, d := range tree.Descendants {
		if d.ParentID == t.ID {
			f.Children = append(f.Children, d)
		}
	}
	f.Children, f.More = f.Children[:min(len(f.Children), maxRelatives)], len(f.Children) > maxRelatives
	return f
}
