package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/useby/useby/internal/humanize"
)

// maxListedIDs is how many ids are printed for one error. --json prints them all.
const maxListedIDs = 5

// printPreview prints the tasks that were found, and what the policy would do to them.
func (a *adoptOptions) printPreview(v adoptionView) {
	a.out.printLine(bold, "%s has %s to adopt.", v.Agent, humanize.Count(v.Open, "open task"))
	if v.Open > 0 {
		rows := [][]cell{heading("STATE", "TASKS", "<1h", "1h-1d", "1d-7d", ">7d", "NO TIMESTAMP")}
		for _, s := range v.States {
			row := []cell{{plain, string(s.State)}}
			for _, n := range []int{s.Tasks, s.Ages.Hour, s.Ages.Day, s.Ages.Week, s.Ages.Older, s.Ages.Undated} {
				row = append(row, cell{plain, strconv.Itoa(n)})
			}
			rows = append(rows, row)
		}
		a.out.printTable(2, rows)
		a.out.printLine(dim, "Age is the time since the status last changed, according to the agent's timestamp.")
	}
	leftOut := func(n int, why string) {
		if n > 0 {
			a.out.printLine(plain, "Left out: %s %s.", humanize.Count(n, "task"), why)
		}
	}
	leftOut(v.LeftOut.Younger, "whose status changed in the last "+humanize.InWords(a.olderThan))
	leftOut(v.LeftOut.Undated, "of unknown age (the status has no timestamp, or no time zone)")
	leftOut(v.LeftOut.Ended, "that had already ended")
	leftOut(v.LeftOut.Unreadable, "listed with no id or no known state")
	if len(v.Unknown) > 0 {
		a.out.printLine(yellow, "Left out: %s that the agent does not know, or hides from this credential: %s.", humanize.Count(len(v.Unknown), "id"), listIDs(v.Unknown))
	}
	if v.Open > 0 {
		a.out.blankLine()
		a.printForecast(v)
	}
	a.out.blankLine()
}

func (a *adoptOptions) printForecast(v adoptionView) {
	if a.api == nil {
		a.out.printPolicy(v.Policy, "as in "+a.path)
	} else {
		a.out.printPolicy(v.Policy, "as deployed")
	}
	a.out.blankLine()
	a.out.printLine(bold, "Clocks start at adoption, however old the task is. If a task does not change, it is:")
	var rows [][]cell
	for _, s := range v.States {
		rows = append(rows, []cell{{plain, fmt.Sprintf("%d %s", s.Tasks, s.State)}, forecastFor(v.Policy.Policy, s.State).describe()})
	}
	a.out.printTable(2, rows)
	a.out.printLine(plain, "Tasks that useby already knows are not changed.")
	if v.Paused {
		a.out.printLine(yellow, "%s is paused, so no clock cancels its tasks until it is resumed.", v.Agent)
	}
}

func (f forecast) describe() cell {
	var steps []string
	if f.escalate != 0 && (f.cancel == 0 || f.escalate < f.cancel) {
		steps = append(steps, "escalated after "+humanize.InWords(f.escalate))
	}
	if f.wouldCancel != 0 {
		steps = append(steps, "recorded as would-cancel after "+humanize.InWords(f.wouldCancel))
	}
	if f.cancel != 0 {
		return cell{yellow, strings.Join(append(steps, "cancelled after "+humanize.InWords(f.cancel)), ", and ")}
	}
	if steps == nil {
		steps = []string{"watched"}
	}
	return cell{plain, strings.Join(append(steps, "not cancelled"), ", and ")}
}

// printResult prints the failures, grouped by error, and then the totals.
func (a *adoptOptions) printResult(v adoptionView) {
	var causes []string
	failed := map[string][]string{}
	for _, f := range v.Failures {
		if failed[f.Error] == nil {
			causes = append(causes, f.Error)
		}
		failed[f.Error] = append(failed[f.Error], f.TaskID)
	}
	for _, cause := range causes {
		a.err.printLine(red, "%s: %s", listIDs(failed[cause]), cause)
	}
	switch {
	case v.Applied:
		a.out.printLine(bold, "Adopted %s; %d already known, %d failed.", humanize.Count(v.Adopted, "new task"), v.Known, len(v.Failures))
	case v.Open > 0:
		a.out.printLine(bold, "Nothing was changed. To adopt them, add --apply.")
	default:
		a.out.printLine(bold, "Nothing was changed.")
	}
}

func listIDs(ids []string) string {
	var named []string
	for _, id := range ids[:min(len(ids), maxListedIDs)] {
		named = append(named, fmt.Sprintf("%.100q", id))
	}
	if more := len(ids) - len(named); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(named, ", "), more)
	}
	return strings.Join(named, ", ")
}
