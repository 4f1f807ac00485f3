package report

import (
	"strings"

	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/humanize"
)

// meter is one horizontal bar, divided by outcome. Its parts' X and Width are percentages.
type meter struct {
	Label string
	Parts []bar
}

func chartOutcomes(o stats.Outcomes) (m meter) {
	var titles []string
	before := 0
	for _, e := range outcomeCounts(o) {
		if e.Count == 0 {
			continue
		}
		left, right := percent(before, o.Closed()), percent(before+e.Count, o.Closed())
		title := humanize.Number(e.Count) + " " + e.Label
		m.Parts = append(m.Parts, bar{Class: e.Class, Title: title, X: left, Width: round(float64(right - left))})
		titles, before = append(titles, title), before+e.Count
	}
	m.Label = strings.Join(titles, ", ")
	return m
}

func percent(some, of int) px { return round(100 * float64(some) / float64(max(of, 1))) }
