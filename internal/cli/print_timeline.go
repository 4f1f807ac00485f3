package cli

import (
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// printTimeline writes a task's past and then its future, in the reader's time zone.
func (s *styledWriter) printTimeline(t api.Task, paused bool, now time.Time) {
	var (
		rows = [][]cell{}
		day  string
	)
	add := func(entry explain.Entry, mark, when string) {
		at := entry.At.In(now.Location())
		if today := at.Format("Mon 2 Jan"); today != day {
			day = today
			rows = append(rows, []cell{{bold, day}, {dim, at.Format("MST")}, {}, {}})
		}
		rows = append(rows, []cell{{plain, at.Format(time.TimeOnly)}, {dim, when}, {toneStyles[entry.Tone], mark + " " + entry.Text}, {plain, entry.Detail}})
	}
	for _, entry := range explain.Past(t) {
		add(entry, "●", explain.Ago(entry.At, now))
	}
	for _, entry := range explain.Future(t, paused, now) {
		add(entry, "○", humanize.Relative(entry.At, now))
	}
	s.printTable(2, rows)
}
