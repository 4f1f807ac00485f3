package humanize

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/useby/useby/shared/policy"
)

// None is shown in place of a number when there is no data.
const None = "–"

// Number groups a count's digits, as in "12,345".
func Number(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// CountGrouped is like [Count], with grouped digits, as in "1,200 tasks".
func CountGrouped(n int, noun string) string {
	return Number(n) + strings.TrimPrefix(Count(n, noun), strconv.Itoa(n))
}

// Share formats a fraction that the user chose as a percentage, without rounding
// it visibly, as in "99.95%".
func Share(share float64) string {
	return strconv.FormatFloat(math.Round(share*1e8)/1e6, 'f', -1, 64) + "%"
}

// Ratio formats part/total as a percentage with one decimal. It never rounds to 0% or 100%.
func Ratio(part, total int) string {
	if total == 0 {
		return None
	}
	switch tenths := math.Round(1000 * float64(part) / float64(total)); {
	case tenths == 0 && part > 0:
		return "<0.1%"
	case tenths == 1000 && part < total:
		return ">99.9%"
	default:
		return Share(tenths / 1000)
	}
}

// Duration formats measured milliseconds to about three significant digits.
func Duration(ms int64) string {
	if ms >= 1000 && ms < 10_000 {
		return strconv.FormatFloat(float64(ms/100)/10, 'f', -1, 64) + "s"
	}
	return Span(time.Duration(ms) * time.Millisecond)
}

// Limit formats milliseconds exactly, in the syntax of useby.yaml.
func Limit(ms int64) string { return policy.Duration(time.Duration(ms) * time.Millisecond).String() }
