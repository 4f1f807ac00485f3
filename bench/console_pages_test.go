//go:build unix

package bench

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

const (
	// The sample workload's logs have fixed dates, which only this period is sure to cover.
	reportPath = "report?period=all"
	// scannedTasks is the most that a list reads when no index has its tasks.
	scannedTasks = 5_000

	leftOutNotice = `id="left-out"`
	unscanned     = "More tasks may match"
	buildingText  = "Reading the logs"
	builtReport   = `id="report"`
)

// consolePage is a page or a preview, and what it must hold.
type consolePage struct {
	name, path string
	want       []string
	// rows is the length of its list of tasks, if that is known.
	rows int
	// admits is how the page says that there were too many tasks to read.
	admits string
}

// pages returns every page but the report.
func (p population) pages() []consolePage {
	const full = api.MaxSummaryTasks
	selected := url.Values{}
	for i := range full {
		selected.Add("id", idOf(i))
	}
	total := func(n int, what string) string { return ">" + humanize.Number(n) + "</b> " + what }
	lone, noMatch := p.descendants+2, "No tasks match"
	if p.size() > scannedTasks {
		noMatch = "None of the tasks that were read"
	}
	return []consolePage{
		{name: "overview", admits: leftOutNotice, want: []string{
			total(p.open, "open"), total(p.open/50, "held by a pause"), `<li id="attention-`, `<li id="next-`, `<li id="expired-`,
		}},
		{name: "open", path: "tasks?open=true", rows: full, admits: leftOutNotice, want: []string{"of " + humanize.Number(p.open) + " tasks"}},
		{name: "label", path: "tasks?open=true&label=team%3Dteam-1", rows: full, admits: leftOutNotice, want: []string{humanize.Number(p.open/4) + " tasks"}},
		{name: "expired", path: "tasks?outcome=expired", rows: full, want: []string{"Next page"}},
		{name: "all", path: "tasks", rows: full, want: []string{unscanned}},
		{name: "no-match", path: "tasks?label=team%3Dnobody", admits: unscanned, want: []string{noMatch}},
		{name: "search", path: "tasks?q=" + taskIDOf(lone), want: []string{`data-title="Task ` + taskIDOf(lone)}},
		{name: "task", path: "tasks/" + idOf(lone), want: []string{`data-title="Task ` + taskIDOf(lone)}},
		{name: "parent", path: "tasks/" + idOf(0), want: []string{humanize.Number(p.descendants) + " descendants in all"}},
		{name: "agents", path: "agents", admits: leftOutNotice, want: []string{humanize.Number(p.open/len(workloadAgents)) + " tasks", "which resuming would let through"}},
		{name: "policies", path: "policies", want: []string{`id="policy-default"`}},
		{name: "renew", path: "actions/renew?" + selected.Encode(), rows: full, want: []string{"Renew 50 tasks"}},
		{name: "cancel", path: "actions/cancel?id=" + idOf(0), rows: 1, want: []string{"Cancel this task?", `id="following"`}},
		{name: "resume", path: "actions/resume?agent=" + pausedAgent, admits: "too many open tasks to read here", want: []string{
			"Resuming lets " + humanize.Number(p.open/50) + " tasks",
		}},
	}
}

// whenTruncated returns the page as it must be when there are too many open tasks to read.
func (p consolePage) whenTruncated() consolePage {
	if p.admits != "" {
		p.want, p.rows = []string{p.admits}, 0
	}
	return p
}

func (p consolePage) check(content part) error {
	for _, text := range p.want {
		if !content.has(text) {
			return fmt.Errorf("the %s page lacks %q:\n%.3000s", p.name, text, content)
		}
	}
	if rows := strings.Count(string(content), `<li id="`); p.rows != 0 && rows != p.rows {
		return fmt.Errorf("the %s page has %d rows, want %d", p.name, rows, p.rows)
	}
	if content.has(`id="problem"`) {
		return fmt.Errorf("the %s page shows a problem:\n%.3000s", p.name, content)
	}
	return nil
}

// timeOpening returns how long the page takes to open, and checks what it holds.
func (p consolePage) timeOpening(ctx context.Context, br browser) (time.Duration, error) {
	began := time.Now()
	content, err := br.open(ctx, p.path)
	took := time.Since(began)
	if err == nil {
		err = p.check(content)
	}
	return took, err
}
