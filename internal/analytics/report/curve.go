package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/analytics/survival"
	"github.com/useby/useby/internal/humanize"
)

// curveChart shows the share still running against time, on a logarithmic scale.
type curveChart struct {
	frame
	// Line and Band are the paths of the estimate and of its interval.
	Line, Band string
	// Reach is the x where the data ends. Target is the y of the share 1 - keep.
	Reach, Target px
	// NoDataLabelX is the middle of the area after Reach, or zero if a label would not fit.
	NoDataLabelX px
	Marks        []limitMark

	minMs, maxMs float64
}

// limitMark is a limit, drawn across the curve.
type limitMark struct {
	Class, Label string
	X, LabelX    px
}

func chartCurve(curve survival.Curve, a advice.Advice, keep float64) *curveChart {
	if curve.Samples == 0 {
		return nil
	}
	c := &curveChart{frame: frame{Width: 460, Height: 200, Left: 42, Right: 444, Top: 26, Bottom: 178}}
	limit, suggested := int64(0), a.Suggestion()
	if a.Present != nil {
		limit = a.Present.LimitMs
	}
	c.scale(curve, limit, suggested)
	for _, share := range []float64{0, 0.5, 1} {
		c.YTicks = append(c.YTicks, tick{c.y(share), humanize.Share(share)})
	}
	c.Target, c.Reach = c.y(1-keep), c.at(curve.Reach)
	if curve.Running(curve.Reach) == 0 {
		c.Reach = c.Right
	} else if c.Right-c.Reach > 44 {
		c.NoDataLabelX = round(float64(c.Reach+c.Right) / 2)
	}
	c.trace(curve)
	if limit > 0 {
		c.mark("limit", "limit "+a.Figures().Present, limit)
	}
	if suggested > 0 {
		c.mark("suggested", "suggested "+a.Figures().Suggested, suggested)
	}
	c.spaceLabels()
	return c
}

// scale fits the time axis around the curve's fall and the limits.
func (c *curveChart) scale(curve survival.Curve, limits ...int64) {
	const minScaleMs, minLabelGap = 100, 44
	minMs, maxMs := curve.Reach, curve.Reach
	for _, s := range curve.Steps {
		if s.Running < 0.995 {
			minMs = s.Time
			break
		}
	}
	for _, limit := range limits {
		if limit > 0 {
			minMs, maxMs = min(minMs, limit), max(maxMs, limit)
		}
	}
	c.maxMs = 2 * float64(max(maxMs, 10*minScaleMs))
	c.minMs = min(float64(max(minMs, 2*minScaleMs))/2, c.maxMs/20)

	const day = 24 * time.Hour
	// Whole units come first, because a tick is dropped if it is too near an earlier one.
	for _, d := range []time.Duration{
		time.Second, time.Minute, time.Hour, day, 100 * time.Millisecond, 10 * time.Second, 10 * time.Minute, 7 * day, 30 * day, 365 * day,
		4 * time.Hour, 3 * time.Second, 30 * time.Second, 3 * time.Minute, 30 * time.Minute, 12 * time.Hour, 3 * day, 300 * time.Millisecond,
	} {
		ms := d.Milliseconds()
		crowded := slices.ContainsFunc(c.XTicks, func(t tick) bool { return math.Abs(float64(t.At-c.at(ms))) < minLabelGap })
		if float64(ms) >= c.minMs && float64(ms) <= c.maxMs && !crowded {
			c.XTicks = append(c.XTicks, tick{c.at(ms), humanize.Limit(ms)})
		}
	}
}

func (c *curveChart) at(ms int64) px {
	return c.x(math.Log(max(float64(ms), c.minMs)/c.minMs) / math.Log(c.maxMs/c.minMs))
}

// trace draws the curve, with at most one step per horizontal pixel.
func (c *curveChart) trace(curve survival.Curve) {
	var (
		line, upper strings.Builder
		lower       []string
		lowBefore   = c.Top
	)
	for i, s := range curve.Steps {
		x := c.at(s.Time)
		if i+1 < len(curve.Steps) && int(c.at(curve.Steps[i+1].Time)) == int(x) {
			continue
		}
		low, high := curve.Bounds(i)
		fmt.Fprintf(&line, "H%gV%g", x, c.y(s.Running))
		fmt.Fprintf(&upper, "H%gV%g", x, c.y(high))
		lower, lowBefore = append(lower, fmt.Sprintf("H%gV%g", x, lowBefore)), c.y(low)
	}
	slices.Reverse(lower)
	end := c.at(curve.Reach)
	c.Line = fmt.Sprintf("M%g %g%sH%g", c.Left, c.Top, &line, end)
	c.Band = fmt.Sprintf("M%g %g%sH%gV%g%sZ", c.Left, c.Top, &upper, end, lowBefore, strings.Join(lower, ""))
}

// mark draws a limit, with its label above it.
func (c *curveChart) mark(class, label string, ms int64) {
	c.Marks = append(c.Marks, limitMark{Class: class, Label: label, X: c.at(ms), LabelX: c.at(ms)})
}

// spaceLabels slides the marks' labels clear of each other and of the chart's edges.
func (c *curveChart) spaceLabels() {
	// The reader's font is unknown, so this allows for a wide one.
	const halfLetter, gap = 4, 2
	half := func(m limitMark) px { return px(halfLetter*len(m.Label) + gap) }
	slices.SortStableFunc(c.Marks, func(a, b limitMark) int { return cmp.Compare(a.X, b.X) })
	if m := c.Marks; len(m) == 2 {
		overlap := max(half(m[0])+half(m[1])-(m[1].X-m[0].X), 0)
		m[0].LabelX, m[1].LabelX = m[0].X-overlap/2, m[1].X+overlap/2
	}
	left, right := px(0), c.Width
	for i, m := range c.Marks {
		c.Marks[i].LabelX = max(m.LabelX, left+half(m))
		left = c.Marks[i].LabelX + half(m)
	}
	for i, m := range slices.Backward(c.Marks) {
		c.Marks[i].LabelX = round(float64(min(m.LabelX, right-half(m))))
		right = c.Marks[i].LabelX - half(m)
	}
}
