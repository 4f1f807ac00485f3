package cli

import (
	"bytes"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/analytics/report"
	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/humanize"
)

func reportCommand(std *stdio) *cobra.Command {
	a := &analysisOptions{logOptions: logOptions{stdio: std}}
	var page string
	cmd := a.bind(&cobra.Command{
		Use:     "report --from SRC",
		GroupID: groupOutcomes,
		Short:   "Summarise task outcomes, as text or as an HTML page",
		Example: "  useby report --from useby-data --html report.html\n  useby report --from s3://BUCKET --since 7d --agent quotes --label customer=acme",
		Args:    maxArgs(0),
	}, func(t *stats.Stats) error {
		r := report.New(t, a.keep)
		if page != "" {
			if err := writePage(page, r); err != nil {
				return err
			}
			defer std.err.printLine(plain, "Wrote %s; open it in a browser.", page)
		}
		switch {
		case a.asJSON:
			return std.out.printJSON(r)
		case len(r.Groups) == 0:
			a.printEmpty(t)
		default:
			std.out.printReport(r)
		}
		return nil
	})
	textFlag(cmd, &page, "html", "FILE", "also write the report as a single HTML file", cobra.FixedCompletions([]string{"html"}, cobra.ShellCompDirectiveFilterFileExt))
	return cmd
}

func writePage(path string, r *report.Report) error {
	var page bytes.Buffer
	if err := r.WriteHTML(&page); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
		return fmt.Errorf("writing the page: %w", err)
	}
	return nil
}

func (s *styledWriter) printReport(r *report.Report) {
	const maxRenewals, maxHeadlines = 3, 8
	total := r.Total
	s.printLine(bold, "%s: %s closed, %s open.", r.Period(), humanize.Number(total.Closed()), humanize.Number(total.Open))
	s.blankLine()
	countWithRatio := func(some, of int) cell {
		if some == 0 {
			return cell{dim, "0"}
		}
		return cell{plain, fmt.Sprintf("%s (%s)", humanize.Number(some), humanize.Ratio(some, of))}
	}
	rows := [][]cell{heading("AGENT", "POLICY", "TASKS", "COMPLETED", "EXPIRED", "LATE", "REFUSED")}
	for _, g := range r.Listed() {
		refused := cell{dim, humanize.None}
		if g.Asked > 0 {
			refused = cell{plain, humanize.Number(g.Refused) + " of " + humanize.Number(g.Asked)}
		}
		rows = append(rows, []cell{
			{plain, g.Agent}, {plain, g.Policy}, {plain, humanize.Number(g.Tasks)},
			countWithRatio(g.Completed, g.Closed()), countWithRatio(g.Expired, g.Closed()), countWithRatio(g.Late.Count, g.Closed()), refused,
		})
	}
	if len(rows) > 1 {
		s.printTable(0, rows)
	}
	if folded := r.Folded(); folded != "" {
		s.printLine(dim, "%s", folded)
	}

	s.blankLine()
	if orphans := total.Orphans.Describe(); orphans != "" {
		s.printLine(plain, "%s", orphans)
	}
	if lag := total.CancelLag; lag.Count > 0 {
		s.printLine(plain, "Cancel lateness (from the deadline to the first cancel): median %s, 99th percentile %s, worst %s.", humanize.Duration(lag.MedianMs), humanize.Duration(lag.P99Ms), humanize.Duration(lag.WorstMs))
	}
	for _, renewal := range r.Renewals[:min(len(r.Renewals), maxRenewals)] {
		s.printLine(plain, "%s for %s: %s", humanize.CountGrouped(renewal.Count, "renewal"), renewal.Agent, renewal.Reason)
	}
	headlines := r.Headlines()
	for _, h := range headlines[:min(len(headlines), maxHeadlines)] {
		tone := green
		if h.Trouble {
			tone = yellow
		}
		s.printLine(tone, "%s, policy %s: %s", h.Agent, h.Policy, h.Text)
	}
	s.printLine(dim, "For suggested limits, run useby advise.")
}
