package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

const (
	defaultSummaryTasks = 10
	// summaryBatch is how many records are in memory at once.
	summaryBatch = 200
	// summaryTime is how long a summary goes on reading.
	summaryTime = 3 * task.Second
)

// Summary counts the tasks that match, and lists the most urgent. Its work is bounded,
// however many tasks there are.
func (c *Control) Summary(ctx context.Context, q api.SummaryQuery) (api.Summary, error) {
	if err := cmp.Or(checkFilter(q.Filter), checkSummaryFilter(q.Filter)); err != nil {
		return api.Summary{}, err
	}
	q.Limit = cmp.Or(q.Limit, defaultSummaryTasks)
	// The indexes of children and of due tasks both hold some closed ones.
	q.Open = q.Open || q.Outcome == ""
	// An agent that has left the configuration can still have tasks.
	if agent, err := c.findAgent(q.Agent); err == nil {
		q.Agent = agent.Name
	}

	s := &summarizer{control: c, query: q, began: c.now(), tally: newTally(q.Offset + q.Limit), agents: map[string]agentStanding{}}
	read := s.readOpen
	if q.Parent != "" {
		read = s.readChildren
	} else if q.Outcome != "" {
		read = s.readClosed
	}
	if err := read(ctx); err != nil {
		return api.Summary{}, err
	}
	return s.reply(ctx)
}

// checkSummaryFilter refuses a filter whose tasks are in no index.
func checkSummaryFilter(f api.Filter) error {
	const needsOutcome = "needs an outcome in a summary; add one, such as outcome=expired, or list the tasks with GET /v1/tasks"
	switch {
	case f.Outcome == api.OutcomeFinished:
		return &task.Invalid{Field: "outcome", Text: "cannot be finished in a summary, because finished tasks are not indexed; list them with GET /v1/tasks"}
	case f.Outcome == "" && f.Phase == api.PhaseClosed:
		return &task.Invalid{Field: "phase", Text: "closed " + needsOutcome}
	case f.Outcome == "" && f.ClosedWithin != 0:
		return &task.Invalid{Field: "closedWithin", Text: needsOutcome}
	}
	return nil
}

// summarizer reads the tasks of one summary.
type summarizer struct {
	control *Control
	query   api.SummaryQuery
	began   task.Time
	tally   *tally
	agents  map[string]agentStanding

	read          int
	truncated     bool
	completeUntil task.Time
}

func (s *summarizer) elapsed() task.Duration { return s.control.now().Sub(s.began) }

// readOpen reads the open tasks that the sweeper will need soonest.
func (s *summarizer) readOpen(ctx context.Context) error {
	entries, more, err := s.soonest(ctx)
	if err != nil {
		return err
	}
	readable := len(entries)
	if more {
		readable--
	}
	for batch := range slices.Chunk(entries[:readable], summaryBatch) {
		if s.read > 0 && s.elapsed() >= summaryTime {
			break
		}
		if err := s.readEntries(ctx, batch); err != nil {
			return err
		}
	}
	if unread := entries[s.read:]; len(unread) > 0 {
		// The time is the index's own. A record may have moved since, so its SweepAt says
		// nothing about the tasks that came after it.
		s.truncated, s.completeUntil = true, store.EarliestCancel(unread[0].At)
	}
	return nil
}

// soonest returns the start of the due index. If more is set, its last entry only marks where
// the rest begins. It is read before any record, which leaves a task the least time to move
// to a place that was already passed.
func (s *summarizer) soonest(ctx context.Context) (entries []store.Entry, more bool, err error) {
	seen := map[string]bool{}
	for entry, err := range s.control.tasks.Soonest(ctx) {
		if err != nil {
			return nil, false, err
		}
		if seen[entry.ID] {
			continue
		}
		seen[entry.ID], entries = true, append(entries, entry)
		// Most of the time is kept for the records, which cost more.
		if len(entries) > api.MaxSummaryReads || len(entries) > summaryBatch && s.elapsed() >= summaryTime/3 {
			return entries, true, nil
		}
	}
	return entries, false, nil
}

// readClosed reads the tasks that have the outcome, latest first, until the list is full.
func (s *summarizer) readClosed(ctx context.Context) error {
	var since task.Time
	if s.query.ClosedWithin != 0 {
		since = closedSince(s.query.Filter, s.began)
	}
	var batch []store.Entry
	seen := map[string]bool{}
	for entry, err := range s.control.tasks.LatestClosed(ctx, s.query.Outcome, since) {
		if err != nil {
			return err
		}
		if seen[entry.ID] {
			continue
		}
		if len(batch) == s.closedBatchSize() {
			if err := s.readEntries(ctx, batch); err != nil {
				return err
			}
			if s.truncated = s.tally.lacks() <= 0 || s.spent(); s.truncated {
				return nil
			}
			batch = batch[:0]
		}
		seen[entry.ID], batch = true, append(batch, entry)
	}
	return s.readEntries(ctx, batch)
}

// closedBatchSize starts at what would fill the list. It grows with the tasks that did not
// match, so that a rare match does not take thousands of calls.
func (s *summarizer) closedBatchSize() int {
	return min(max(s.tally.lacks(), s.read-s.tally.matches), summaryBatch, api.MaxSummaryReads-s.read)
}

// readChildren reads the children of the query's parent.
func (s *summarizer) readChildren(ctx context.Context) error {
	for after := ""; ; {
		page, err := s.control.tasks.Scan(ctx, store.Scope{Parent: s.query.Parent}, after, min(summaryBatch, api.MaxSummaryReads-s.read))
		if err != nil {
			return err
		}
		s.read += len(page.Records) + len(page.Unreadable)
		if err := s.count(ctx, page); err != nil {
			return err
		}
		if after = page.Next; after == "" {
			return nil
		}
		if s.truncated = s.spent(); s.truncated {
			// Children are in no order of time, so nothing can be promised about the rest.
			if s.query.Outcome == "" {
				s.completeUntil = s.began
			}
			return nil
		}
	}
}

func (s *summarizer) spent() bool { return s.read >= api.MaxSummaryReads || s.elapsed() >= summaryTime }

func (s *summarizer) readEntries(ctx context.Context, entries []store.Entry) error {
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	page, err := s.control.tasks.GetAll(ctx, ids)
	if err != nil {
		return err
	}
	s.read += len(ids)
	return s.count(ctx, page)
}

func (s *summarizer) count(ctx context.Context, page store.Page) error {
	for _, r := range s.matching(ctx, page) {
		if _, known := s.agents[r.Agent]; !known && r.CancelAt() != 0 {
			if err := s.readAgent(ctx, r.Agent); err != nil {
				return err
			}
		}
		s.tally.add(r, s.agents[r.Agent])
	}
	return nil
}

func (s *summarizer) readAgent(ctx context.Context, name string) error {
	pause, err := s.control.tasks.Pause(ctx, name)
	if err != nil {
		return err
	}
	standing := agentStanding{paused: pause.Paused && !pause.Partial}
	outage, err := s.control.outage(ctx, name)
	if outage != nil {
		standing.downAt = s.began
	}
	s.agents[name] = standing
	return err
}

func (s *summarizer) matching(ctx context.Context, page store.Page) []*task.Record {
	for _, err := range page.Unreadable {
		s.control.log.ErrorContext(ctx, "a task is left out of a summary", "error", err)
	}
	return slices.DeleteFunc(page.Records, func(r *task.Record) bool {
		return !s.control.canSee(r) || !matches(r, s.query.Filter, s.began)
	})
}
