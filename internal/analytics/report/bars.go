package report

import (
	"fmt"
	"time"

	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/humanize"
)

// outcomeCount is the count for one kind of outcome, with the CSS class that colours it.
type outcomeCount struct {
	Class, Label string
	Count        int
}

// outcomeCounts puts expired first, so that it is at the base of each bar and easy to compare.
func outcomeCounts(o stats.Outcomes) []outcomeCount {
	return []outcomeCount{
		{"expired", "expired", o.Expired},
		{"canceled", "cancelled on request", o.Canceled},
		{"unseen", "released or lost", o.Unseen},
		{"failed", "failed or ended elsewhere", o.Failed},
		{"completed", "completed", o.Completed},
	}
}

// barChart shows outcomes over time.
type barChart struct {
	frame
	Bars []bar
	// Interval is the time that one bar covers.
	Interval string
}

type bar struct {
	Class, Title        string
	X, Y, Width, Height px
}

func chartPeriods(periods []Period) *barChart {
	const maxLabels, minSlots = 8, 12
	if len(periods) == 0 {
		return nil
	}
	length := periods[0].To.Sub(periods[0].From)
	c := &barChart{frame: frame{Width: 1000, Height: 220, Left: 56, Right: 976, Top: 10, Bottom: 196}, Interval: humanize.Limit(length.Milliseconds())}
	tallest := 0
	for _, p := range periods {
		tallest = max(tallest, p.Closed())
	}
	step := countStep(tallest)
	top := float64((tallest + step - 1) / step * step)
	for n := 0; float64(n) <= top; n += step {
		c.YTicks = append(c.YTicks, tick{c.y(float64(n) / top), humanize.Number(n)})
	}

	layout, every := labelling(periods, maxLabels)
	slots := float64(max(len(periods), minSlots))
	for i, p := range periods {
		if i%every == 0 {
			c.XTicks = append(c.XTicks, tick{c.x((float64(i) + 0.5) / slots), p.From.Format(layout)})
		}
		left, right, below := c.x((float64(i)+0.1)/slots), c.x((float64(i)+0.9)/slots), 0
		for _, e := range outcomeCounts(p.Outcomes) {
			if e.Count == 0 {
				continue
			}
			base, y := c.y(float64(below)/top), c.y(float64(below+e.Count)/top)
			title := fmt.Sprintf("%s: %s %s", p.From.Format(minuteLayout), humanize.Number(e.Count), e.Label)
			c.Bars, below = append(c.Bars, bar{e.Class, title, left, y, round(float64(right - left)), round(float64(base - y))}), below+e.Count
		}
	}
	return c
}

// countStep returns a round tick interval that reaches tallest in at most five ticks.
func countStep(tallest int) int {
	for decade := 1; ; decade *= 10 {
		for _, step := range []int{decade, 2 * decade, 5 * decade} {
			if 5*step >= tallest {
				return step
			}
		}
	}
}

// labelling returns the time format of the axis labels, and the number of periods per label.
func labelling(periods []Period, maxLabels int) (layout string, every int) {
	const day = 24 * time.Hour
	length := periods[0].To.Sub(periods[0].From)
	every = (len(periods) + maxLabels - 1) / maxLabels
	switch span := length * time.Duration(len(periods)); {
	case span > 365*day:
		return "2 Jan 2006", every
	case length >= day:
		return "2 Jan", every
	case span > 3*day:
		perDay := int(day / length)
		return "2 Jan", (every + perDay - 1) / perDay * perDay
	case span > day:
		return "2 Jan 15:04", every
	}
	return "15:04", every
}
