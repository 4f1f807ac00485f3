package control

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/shared/api"
)

// maxSummaryBytes is the size after which a summary's tasks lose their labels and references.
// Without those, the rest fit in Lambda's 6 MB reply, in which they are quoted once more.
const maxSummaryBytes = 1 << 20

func (s *summarizer) reply(ctx context.Context) (api.Summary, error) {
	first := s.tally.tasks.first
	listed := first[min(s.query.Offset, len(first)):]
	if err := s.readAgain(ctx, listed); err != nil {
		return api.Summary{}, err
	}
	summary := api.Summary{
		At: s.began.Std(), Caller: s.control.caller, Matches: s.tally.matches, Agents: s.tally.byAgent(),
		Read: s.read, Truncated: s.truncated, CompleteUntil: s.completeUntil.Std(),
	}
	var (
		size int
		err  error
	)
	if summary.Tasks, size, err = summaryViews(listed, size); err == nil {
		summary.Attention, _, err = summaryViews(s.tally.attention.first, size)
	}
	return summary, err
}

// readAgain fills in the records that the ranking did not keep, unless they no longer match.
func (s *summarizer) readAgain(ctx context.Context, places []ranked) error {
	var ids []string
	for _, place := range places {
		if place.record == nil {
			ids = append(ids, place.id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	page, err := s.control.tasks.GetAll(ctx, ids)
	if err != nil {
		return err
	}
	for _, r := range s.matching(ctx, page) {
		places[slices.IndexFunc(places, func(place ranked) bool { return place.id == r.ID })].record = r
	}
	return nil
}

// summaryViews returns the tasks for a reply of the given size, and its size with them.
func summaryViews(places []ranked, size int) ([]api.Task, int, error) {
	views := make([]api.Task, 0, len(places))
	for _, place := range places {
		if place.record == nil {
			continue
		}
		view := summaryView(place.record, size > maxSummaryBytes)
		sent, err := json.Marshal(view)
		if err != nil {
			return nil, 0, err
		}
		views, size = append(views, view), size+len(sent)
	}
	return views, size, nil
}

func summaryView(r *task.Record, brief bool) api.Task {
	view := taskview.Of(r)
	view.History = []api.Event{}
	if brief {
		view.Labels, view.ReferenceTaskIDs = nil, nil
	}
	return view
}
