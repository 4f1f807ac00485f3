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
func (s *show) printOutcomes(dir string) error {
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
		read, err := eventlog.Rows[eventlog.Outcome](bytes.NewReader(file))
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		for _, row := range read {
			rows[row.ID] = row
		}
	}

	fmt.Fprintf(s.out, "\nThe outcome rows in %s:\n\n", filepath.Join(dir, eventlog.Outcomes))
	table := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  task\toutcome\tstate\tlate\tduration_ms\trefusals\tcancel_lag_ms")
	for _, a := range s.actors {
		row, found := rows[a.id]
		if !found {
			return fmt.Errorf("the log has no outcome for task %s", a.id)
		}
		lag := "-"
		if row.CancelLagMs != nil {
			lag = strconv.FormatInt(*row.CancelLagMs, 10)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%t\t%d\t%d\t%s\n", a.name, row.Outcome, row.State, row.Late, row.DurationMs, row.Refusals, lag)
	}
	return table.Flush()
}
