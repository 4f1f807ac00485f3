package humanize

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/useby/useby/shared/policy"
)

// None stands for a figure that there is nothing to work out from.
const None = "–"

// Number groups a count's digits, as in "12,345".
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// CountGrouped gives a number with its noun, as in "1,200 tasks".
func CountGrouped(n int, noun string) string {
	return Number(n) + strings.TrimPrefix(Count(n, noun), strconv.Itoa(n))
}

// Share gives a chosen share as it was written, as in "99.95%".
func Share(share float64) string {
	return strconv.FormatFloat(math.Round(share*1e8)/1e6, 'f', -1, 64) + "%"
}

// Ratio gives a measured share to a tenth of a percent. It never rounds to none or all.
func Ratio(some, of int) string {
	if of == 0 {
		return None
	}
	switch tenths := math.Round(1000 * float64(some) / float64(of)); {
	case tenths == 0 && some > 0:
		return "<0.1%"
	case tenths == 1000 && some < of:
		return ">99.9%"
	default:
		return Share(tenths / 1000)
	}
}

// Duration gives measured milliseconds to about three figures.
func Duration(ms int64) string {
	if ms >= 1000 && ms < 10_000 {
		return strconv.FormatFloat(float64(ms/100)/10, 'f', -1, 64) + "s"
	}
	return Span(time.Duration(ms) * time.Millisecond)
}

// Limit gives milliseconds exactly, as a policy would spell them.
func Limit(ms int64) string { return policy.Duration(time.Duration(ms) * time.Millisecond).String() }
