package cli

import (
	"cmp"
	"slices"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// maxPreviewTasks is how many tasks are listed before the user confirms a change.
const maxPreviewTasks = 20

func byUrgency(a, b api.Task) int {
	rank := func(t api.Task) (int, int64) {
		switch {
		case t.Phase == api.PhaseCanceling:
			return 0, t.CreatedAt.UnixMilli()
		case !isOpen(t):
			return 3, -t.ClosedAt.UnixMilli()
		case t.Deadline != nil:
			return 1, t.Deadline.At.UnixMilli()
		}
		return 2, t.CreatedAt.UnixMilli()
	}
	groupA, atA := rank(a)
	groupB, atB := rank(b)
	return cmp.Or(cmp.Compare(groupA, groupB), cmp.Compare(atA, atB), cmp.Compare(a.ID, b.ID))
}

// printTasks writes a table with a line for each task.
func (s *styledWriter) printTasks(tasks []api.Task, now time.Time) {
	rows := [][]cell{heading("ID", "AGENT", "TASK", "POLICY", "STATE", "STATUS")}
	for _, t := range tasks {
		rows = append(rows, []cell{{plain, t.ID}, {plain, t.Agent}, {plain, t.TaskID}, {plain, t.Policy}, {plain, string(t.State)}, shortStatus(t, now)})
	}
	if s.width > 0 {
		fitTaskTable(rows, s.width)
	}
	s.printTable(0, rows)
}

// fitTaskTable narrows a table of tasks to a terminal's width: it shortens the agent's ids,
// and then drops the columns that matter least. useby's id always stays whole.
func fitTaskTable(rows [][]cell, width int) {
	const taskColumn, shortestTask = 2, 9
	excess := func() int {
		total := -gutter
		for _, w := range columnWidths(rows) {
			total += w + gutter
		}
		return total - width
	}
	if over := excess(); over > 0 {
		keep := max(columnWidths(rows)[taskColumn]-over, shortestTask)
		for _, row := range rows {
			row[taskColumn].text = truncate(humanize.Safe(row[taskColumn].text), keep)
		}
	}
	for _, title := range []string{"POLICY", "TASK", "STATE"} {
		if excess() <= 0 {
			return
		}
		column := slices.Index(rows[0], cell{dim, title})
		for i := range rows {
			rows[i] = slices.Delete(rows[i], column, column+1)
		}
	}
}

// printPreview writes the most urgent of the tasks that a change would touch.
func (s *styledWriter) printPreview(tasks []api.Task, now time.Time) {
	s.printTasks(tasks[:min(len(tasks), maxPreviewTasks)], now)
	if more := len(tasks) - maxPreviewTasks; more > 0 {
		s.printLine(dim, "… and %d more", more)
	}
	s.blankLine()
}
