package demo

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"text/tabwriter"

	"github.com/useby/useby/internal/core/eventlog"
)

// printOutcomes shows the demo's rows as they are in the log's files.
func (r *runner) printOutcomes(dir string) error {
	data := os.DirFS(dir)
	names, err := fs.Glob(data, eventlog.Outcomes+"/*/*"+eventlog.Suffix)
	if err != nil {
		return err
	}
	rows := map[string]eventlog.Outcome{}
	for _, name := range names {
		file, err := fs.ReadFile(data, name)
		if err != nil {
			return err
		}
		read, err := eventlog.ReadRows[eventlog.Outcome](bytes.NewReader(file))
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		for _, row := range read {
			rows[row.ID] = row
		}
	}

	fmt.Fprintf(r.out, "\nThe outcome rows in %s:\n\n", filepath.Join(dir, eventlog.Outcomes))
	table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  task\toutcome\tstate\tlate\tduration_ms\trefusals\tcancel_lag_ms")
	for _, tracked := range r.tasks {
		row, found := rows[tracked.id]
		if !found {
			return fmt.Errorf("the log has no outcome for task %s", tracked.id)
		}
		lag := "-"
		if row.CancelLagMs != nil {
			lag = strconv.FormatInt(*row.CancelLagMs, 10)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%t\t%d\t%d\t%s\n", tracked.name, row.Outcome, row.State, row.Late, row.DurationMs, row.Refusals, lag)
	}
	return table.Flush()
}
