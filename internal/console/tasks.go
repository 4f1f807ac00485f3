package console

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/shared/api"
)

const (
	pageSize = api.MaxSummaryTasks
	// maxScans bounds the API's pages that are read to fill one page of the console. Each reads
	// up to readsPerScan tasks.
	maxScans     = 5
	readsPerScan = 1000
)

// tasksQuery is the address of a list: the API's own filters, and a position or a search.
type tasksQuery struct {
	api.Filter
	Offset int    `json:"offset" minimum:"0" maximum:"10000"`
	Cursor string `json:"cursor"`
	Search string `json:"q"`
}

type tasksView struct {
	Form filterForm
	Rows []row
	// HasOpen says that some of the rows can be selected.
	HasOpen bool
	// Problem says what is wrong with the filters.
	Problem string
	// Trimmed is the address of this list without the stray spaces in its filters, if it has any.
	Trimmed string
	Search  string
	// Matches is known only for a Sorted list of open tasks. First and Last number its rows.
	Sorted               bool
	Matches, First, Last int
	LeftOut              *leftOut
	// Earlier and Later are the addresses of other pages, if there are any.
	Earlier, Later string
	// Unsearched says that closed tasks which were not read may match too, and no later page has them.
	Unsearched bool
	// Found is the address of the one task that a search found.
	Found string

	tasks []api.Task
}

func tasksPage(r *request) (*page, error) {
	agents, err := r.agents()
	if err != nil {
		return nil, err
	}
	policies, err := r.api.Policies(r.Context())
	if err != nil {
		return nil, err
	}
	query := withoutBlanks(r.URL.Query())
	view := &tasksView{Form: newFilterForm(query, agents, policies), Trimmed: trimmedAddress(query)}
	if err := view.fill(r, query, agents); refusal(err) != 0 {
		view.Problem = sentence(err)
	} else if err != nil {
		return nil, err
	}
	view.Rows = r.rows("task", view.tasks, agents)
	for i := range view.Rows {
		view.Rows[i].Selectable = explain.IsOpen(view.Rows[i].Task)
	}
	view.HasOpen = slices.ContainsFunc(view.tasks, explain.IsOpen)
	return &page{Title: "Tasks", template: "tasks", data: view}, nil
}

func (v *tasksView) fill(r *request, query url.Values, agents agentList) error {
	var q tasksQuery
	if err := httpapi.DecodeQuery(query.Encode(), &q); err != nil {
		return invalid("%v", err)
	}
	at := func(name, position string) string {
		moved := maps.Clone(query)
		moved.Set(name, position)
		return tasksAddress(withoutBlanks(moved))
	}
	open := q.Open || q.Attention || q.CancelWithin != 0 || q.Phase != "" && q.Phase != api.PhaseClosed
	switch v.Search = strings.TrimSpace(q.Search); {
	case v.Search != "":
		return v.search(r, agents)
	case open && (q.Outcome != "" || q.ClosedWithin != 0 || q.Phase == api.PhaseClosed):
		return invalid("No task can match, because one filter is for open tasks and another for closed ones.")
	case q.Parent == "" && (open || q.Outcome != "" && q.Outcome != api.OutcomeFinished):
		return v.fromSummary(r, q, at)
	}
	return v.fromList(r, q, at)
}

// search looks for the text as it was typed, and then without what often comes with a pasted id.
func (v *tasksView) search(r *request, agents agentList) (err error) {
	for _, id := range slices.Compact([]string{v.Search, strings.Trim(v.Search, " \"'`“”‘’,;.:()<>")}) {
		if id != "" && err == nil && len(v.tasks) == 0 {
			v.tasks, err = r.findByID(id, agents)
		}
	}
	if len(v.tasks) == 1 {
		v.Found = Path + "tasks/" + v.tasks[0].ID
	}
	return err
}

// findByID looks for useby's id, and for an agent's id at each agent. It never scans.
func (r *request) findByID(id string, agents agentList) ([]api.Task, error) {
	if task.IsID(id) {
		if found, err := findEach(r, []string{id}, r.api.Task); err != nil || found != nil {
			return found, err
		}
	}
	return findEach(r, agents.names(), func(ctx context.Context, agent string) (api.Task, error) {
		return r.api.FindTask(ctx, api.TaskKey{Agent: agent, TaskID: id})
	})
}

// fromSummary lists tasks that the API can put in order.
func (v *tasksView) fromSummary(r *request, q tasksQuery, at func(name, position string) string) error {
	s, err := r.summary(api.SummaryQuery{Filter: q.Filter, Limit: pageSize, Offset: q.Offset})
	if err != nil {
		return err
	}
	v.tasks, v.Sorted, v.First, v.Last = s.Tasks, true, q.Offset+1, q.Offset+len(s.Tasks)
	more := v.Last < s.Matches
	if q.Outcome == "" {
		v.Matches, v.LeftOut = s.Matches, r.leftOutOf(s)
	} else if s.Truncated {
		more = len(s.Tasks) == pageSize && v.Last < api.MaxSummaryReads
		v.Unsearched = !more
	}
	if more {
		v.Later = at("offset", strconv.Itoa(v.Last))
	}
	if q.Offset > pageSize {
		v.Earlier = at("offset", strconv.Itoa(q.Offset-pageSize))
	} else if q.Offset > 0 {
		v.Earlier = at("offset", "")
	}
	return nil
}

// fromList lists any other tasks, in the order in which they are stored.
func (v *tasksView) fromList(r *request, q tasksQuery, at func(name, position string) string) error {
	cursor := q.Cursor
	for range maxScans {
		list, err := r.api.TaskPage(r.Context(), q.Filter, pageSize-len(v.tasks), cursor)
		if err != nil {
			return err
		}
		v.tasks, cursor, r.reads = append(v.tasks, list.Tasks...), list.NextCursor, r.reads+readsPerScan
		if cursor == "" || len(v.tasks) >= pageSize {
			break
		}
	}
	slices.SortFunc(v.tasks, explain.BySoonestCancel)
	if cursor != "" {
		v.Later = at("cursor", cursor)
	}
	if q.Cursor != "" {
		v.Earlier = at("cursor", "")
	}
	return nil
}
