package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// mostNamed is how many tasks are named for one cause. --json has them all.
const mostNamed = 5

// preview says what was found, and what adopting it leads to.
func (a *adoption) preview(v adoptionView) {
	a.out.say(bold, "%s has %s to adopt.", v.Agent, humanize.Count(v.Open, "open task"))
	if v.Open > 0 {
		rows := [][]cell{heading("STATE", "TASKS", "<1h", "1h-1d", "1d-7d", ">7d", "NO TIMESTAMP")}
		for _, s := range v.States {
			row := []cell{{plain, string(s.State)}}
			for _, n := range []int{s.Tasks, s.Ages.Hour, s.Ages.Day, s.Ages.Week, s.Ages.Older, s.Ages.Undated} {
				row = append(row, cell{plain, strconv.Itoa(n)})
			}
			rows = append(rows, row)
		}
		a.out.table(2, rows)
		a.out.say(dim, "Age is the time since the status last changed, according to the agent's timestamp.")
	}
	leftOut := func(n int, why string) {
		if n > 0 {
			a.out.say(plain, "Left out: %s %s.", humanize.Count(n, "task"), why)
		}
	}
	leftOut(v.LeftOut.Younger, "whose status changed in the last "+humanize.InWords(a.olderThan))
	leftOut(v.LeftOut.Undated, "of unknown age (the status has no timestamp, or no time zone)")
	leftOut(v.LeftOut.Ended, "that had already ended")
	leftOut(v.LeftOut.Unreadable, "listed with no id or no known state")
	if len(v.Unknown) > 0 {
		a.out.say(yellow, "Left out: %s that the agent does not know, or hides from this credential: %s.", humanize.Count(len(v.Unknown), "id"), someOf(v.Unknown))
	}
	if v.Open > 0 {
		a.out.gap()
		a.outlook(v)
	}
	a.out.gap()
}

func (a *adoption) outlook(v adoptionView) {
	if a.api == nil {
		a.out.policy(v.Policy, "as in "+a.path)
	} else {
		a.out.policy(v.Policy, "as deployed")
	}
	a.out.gap()
	a.out.say(bold, "Clocks start at adoption, however old the task is. If a task does not change, it is:")
	var rows [][]cell
	for _, s := range v.States {
		rows = append(rows, []cell{{plain, fmt.Sprintf("%d %s", s.Tasks, s.State)}, fateOf(v.Policy.Policy, s.State).words()})
	}
	a.out.table(2, rows)
	a.out.say(plain, "Tasks that useby already knows are not changed.")
	if v.Paused {
		a.out.say(yellow, "%s is paused, so no clock cancels its tasks until it is resumed.", v.Agent)
	}
}

func (f fate) words() cell {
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

// conclude names the failures, each cause once, and says what was done.
func (a *adoption) conclude(v adoptionView) {
	var causes []string
	failed := map[string][]string{}
	for _, f := range v.Failures {
		if failed[f.Error] == nil {
			causes = append(causes, f.Error)
		}
		failed[f.Error] = append(failed[f.Error], f.TaskID)
	}
	for _, cause := range causes {
		a.err.say(red, "%s: %s", someOf(failed[cause]), cause)
	}
	switch {
	case v.Applied:
		a.out.say(bold, "Adopted %s; %d already known, %d failed.", humanize.Count(v.Adopted, "new task"), v.Known, len(v.Failures))
	case v.Open > 0:
		a.out.say(bold, "Nothing was changed. To adopt them, add --apply.")
	default:
		a.out.say(bold, "Nothing was changed.")
	}
}

func someOf(ids []string) string {
	var named []string
	for _, id := range ids[:min(len(ids), mostNamed)] {
		named = append(named, fmt.Sprintf("%.100q", id))
	}
	if more := len(ids) - len(named); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(named, ", "), more)
	}
	return strings.Join(named, ", ")
}

// adoptions says how the latest pass went for each agent whose tasks are adopted.
func (s *screen) adoptions(agents []api.Agent, now time.Time) {
	var rows [][]cell
	for _, a := range agents {
		pass := a.Adoption
		if pass == nil {
			continue
		}
		result := cell{plain, fmt.Sprintf("%s, %d new", humanize.Count(pass.Open, "open task"), pass.Adopted)}
		if pass.Skipped > 0 {
			result = cell{yellow, fmt.Sprintf("%s; skipped %d with no usable id or state", result.text, pass.Skipped)}
		}
		if pass.Problem != "" {
			result = cell{yellow, pass.Problem}
		}
		rows = append(rows, []cell{{plain, a.Name}, {plain, ago(pass.At, now)}, result})
	}
	if rows != nil {
		s.gap()
		s.table(0, append([][]cell{heading("ADOPTING", "LAST RUN", "RESULT")}, rows...))
	}
}
