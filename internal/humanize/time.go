package humanize

import (
	"fmt"
	"time"
)

var units = []struct {
	name string
	size time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}}

// Span formats the length of d in its two largest units, as in "3h 12m". It rounds
// down, so that it never shows more time than is left.
func Span(d time.Duration) string {
	d = d.Abs()
	for i, unit := range units {
		if d < unit.size {
			continue
		}
		span := fmt.Sprintf("%d%s", d/unit.size, unit.name)
		if rest := d % unit.size; i+1 < len(units) && rest >= units[i+1].size {
			span += fmt.Sprintf(" %d%s", rest/units[i+1].size, units[i+1].name)
		}
		return span
	}
	return fmt.Sprintf("%dms", d.Milliseconds())
}

// Relative formats t relative to now: "in 3h 12m", "now" or "5m ago".
func Relative(t, now time.Time) string {
	switch d := t.Sub(now); {
	case d.Abs() < time.Second:
		return "now"
	case d > 0:
		return "in " + Span(d)
	default:
		return Span(d) + " ago"
	}
}
