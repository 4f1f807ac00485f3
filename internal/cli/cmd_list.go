package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// previewed is how many tasks a person is shown before agreeing to a change.
const previewed = 20

func listCommand(c *console) *cobra.Command {
	r := &remote{console: c}
	var (
		filter api.Filter
		limit  uint16
	)
	cmd := &cobra.Command{
		Use:     "list",
		GroupID: groupTasks,
		Short:   "List tasks, the most urgent first",
		Long:    "List the tasks that match all the filters. Open tasks come first, sorted by their\nnext deadline. Closed tasks follow, the most recently closed first.",
		Example: "  useby list --agent quotes --phase watching\n  useby list --outcome expired --json",
		Args:    atMost(0),
	}
	r.filterFlags(cmd, &filter)
	choiceFlag(cmd, &filter.Outcome, "outcome", api.OutcomeFinished, api.OutcomeExpired, api.OutcomeCanceled,
		api.OutcomeReleased, api.OutcomeLost, api.OutcomeAbandoned, api.OutcomePurged)
	cmd.Flags().Uint16Var(&limit, "limit", 0, "stop after finding `N` tasks, which may not be the most urgent")
	return r.bind(cmd, func(ctx context.Context, _ []string) error {
		tasks, err := r.collect(ctx, filter, int(limit), func(api.Task) bool { return true })
		if err != nil {
			return err
		}
		slices.SortFunc(tasks, byUrgency)
		switch {
		case r.asJSON:
			return r.out.json(api.TaskList{Tasks: tasks})
		case len(tasks) == 0 && filter == api.Filter{}:
			r.err.say(plain, "No tasks yet. Add one with useby register.")
		case len(tasks) == 0:
			r.err.say(plain, "No tasks match.")
		default:
			r.out.tasks(tasks, r.now())
			r.err.gap()
			r.err.say(dim, "%s", tally(tasks))
			if len(tasks) == int(limit) {
				r.err.say(yellow, "Stopped at --limit. More tasks may match, including more urgent ones.")
			}
		}
		return nil
	})
}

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

// tally counts tasks by phase and outcome, as in "5 tasks: 3 watching, 2 expired".
func tally(tasks []api.Task) string {
	var kinds []string
	counts := map[string]int{}
	for _, t := range tasks {
		kind := cmp.Or(string(t.Outcome), string(t.Phase))
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = fmt.Sprintf("%d %s", counts[kind], kind)
	}
	return humanize.Count(len(tasks), "task") + ": " + strings.Join(kinds, ", ")
}

// tasks writes a table with a line for each task.
func (s *screen) tasks(tasks []api.Task, now time.Time) {
	rows := [][]cell{heading("ID", "AGENT", "TASK", "POLICY", "STATE", "STATUS")}
	for _, t := range tasks {
		rows = append(rows, []cell{{plain, t.ID}, {plain, t.Agent}, {plain, t.TaskID}, {plain, t.Policy}, {plain, string(t.State)}, status(t, now)})
	}
	if s.width > 0 {
		fit(rows, s.width)
	}
	s.table(0, rows)
}

// fit narrows a table of tasks to a terminal's width: it shortens the agent's ids,
// and then drops the columns that matter least. useby's id always stays whole.
func fit(rows [][]cell, width int) {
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
			row[taskColumn].text = clip(humanize.Safe(row[taskColumn].text), keep)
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

// preview writes the most urgent of the tasks that a change would touch.
func (s *screen) preview(tasks []api.Task, now time.Time) {
	s.tasks(tasks[:min(len(tasks), previewed)], now)
	if more := len(tasks) - previewed; more > 0 {
		s.say(dim, "… and %d more", more)
	}
	s.gap()
}
