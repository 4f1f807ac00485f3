package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// maxPreviewTasks is how many tasks are listed before the user confirms a change.
const maxPreviewTasks = 20

// byUrgency puts the tasks that need a person first.
func byUrgency(a, b api.Task) int {
	switch needsA, needsB := a.Attention != "", b.Attention != ""; {
	case needsA && !needsB:
		return -1
	case needsB && !needsA:
		return 1
	}
	return explain.BySoonestCancel(a, b)
}

// printTasks writes a table with a row for each task.
func (s *styledWriter) printTasks(tasks []api.Task, now time.Time) {
	rows := taskTable{heading("ID", "AGENT", "TASK", "POLICY", "STATE", "LABELS", "STATUS")}
	for _, t := range tasks {
		labels := cmp.Or(strings.Join(explain.Labels(t), ","), humanize.None)
		rows = append(rows, []cell{{plain, t.ID}, {plain, t.Agent}, {plain, t.TaskID}, {plain, t.Policy}, {plain, string(t.State)}, {plain, labels}, cellOf(explain.Status(t, now))})
	}
	if !slices.ContainsFunc(tasks, func(t api.Task) bool { return len(t.Labels) > 0 }) {
		rows.drop("LABELS")
	}
	if s.width > 0 {
		rows.fit(s.width)
	}
	s.printTable(0, rows)
}

// taskTable is a heading, and then a row for each task.
type taskTable [][]cell

// fit narrows the table to a terminal's width. It shortens or drops the columns that matter
// least, and useby's id always stays whole.
func (rows taskTable) fit(width int) {
	// A status that is longer than statusWidth may wrap.
	const statusWidth, shortestTask, shortestLabels = 48, 9, 16
	excess := func(statusWidth int) int {
		widths := columnWidths(rows)
		total := min(widths[len(widths)-1], statusWidth)
		for _, w := range widths[:len(widths)-1] {
			total += w + gutter
		}
		return total - width
	}
	dropIfWide := func(title string, statusWidth int) {
		if excess(statusWidth) > 0 {
			rows.drop(title)
		}
	}
	rows.shorten("TASK", excess(statusWidth), shortestTask)
	dropIfWide("POLICY", statusWidth)
	rows.shorten("LABELS", excess(statusWidth), shortestLabels)
	dropIfWide("TASK", statusWidth)
	dropIfWide("STATE", statusWidth)
	dropIfWide("LABELS", minWrapWidth)
}

func (rows taskTable) shorten(title string, by, shortest int) {
	if column := slices.Index(rows[0], cell{dim, title}); column >= 0 && by > 0 {
		keep := max(columnWidths(rows)[column]-by, shortest)
		for _, row := range rows {
			row[column].text = truncate(humanize.Safe(row[column].text), keep)
		}
	}
}

func (rows taskTable) drop(title string) {
	if column := slices.Index(rows[0], cell{dim, title}); column >= 0 {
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
