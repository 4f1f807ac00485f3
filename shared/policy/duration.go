package policy

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	maxDuration   = 3650 * day
	maxTextLength = 100
	howToWrite    = "write a number with a unit, such as 90s, 15m, 1h30m or 3d"
)

// Duration is a length of time that is written as people write it: 90s, 1h30m,
// 1.5h, 3d, "90 seconds" or PT90S. A day is 24 hours.
type Duration time.Duration

var (
	term = regexp.MustCompile(`^(\d+(?:\.\d+)?|\.\d+) ?([A-Za-z]*)(?:,? and |,? )?`)
	// Some libraries write every field, as in P0Y0M3D; no years or months is not ambiguous.
	iso = regexp.MustCompile(`^P(?:0+Y)?(?:0+M)?((?:[\d.]+[YMWD])*)(?:T((?:[\d.]+[HMS])+))?$`)

	isoDate = strings.NewReplacer("Y", "y", "M", "mo")
)

// ParseDuration reads a positive duration of whole milliseconds, up to ten
// years. It refuses whatever could be read in two ways, and says how to write it.
func ParseDuration(text string) (Duration, error) {
	if len(text) > maxTextLength {
		return 0, errors.New("too long to be a duration; " + howToWrite)
	}
	d, err := parseTerms(normalize(text))
	if err != nil {
		return 0, fmt.Errorf("%q %w", text, err)
	}
	return Duration(d), nil
}

// normalize folds spaces and turns ISO 8601 into the everyday spelling.
func normalize(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	if parts := iso.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		return isoDate.Replace(parts[1]) + strings.ToLower(parts[2])
	}
	return text
}

func parseTerms(rest string) (time.Duration, error) {
	if strings.HasPrefix(rest, "-") {
		return 0, errors.New("is negative; " + howToWrite)
	}
	total := new(big.Rat)
	for previous := maxDuration; ; {
		parts := term.FindStringSubmatch(rest)
		if parts == nil {
			return 0, errors.New("is not a duration; " + howToWrite)
		}
		rest = rest[len(parts[0]):]
		if parts[2] == "" && rest != "" {
			return 0, errors.New("is not a duration; " + howToWrite)
		}
		unit, err := parseUnit(parts[1], parts[2])
		if err != nil {
			return 0, err
		}
		// 4m30m is far more likely a slip for 4h30m than a way to say 34m.
		if unit >= previous {
			return 0, errors.New("repeats a unit or has them out of order; put the largest first, as in 1h30m")
		}
		previous = unit
		count, _ := new(big.Rat).SetString(parts[1])
		total.Add(total, count.Mul(count, big.NewRat(unit.Milliseconds(), 1)))
		if rest == "" {
			return fromMilliseconds(total)
		}
	}
}

func parseUnit(number, unit string) (time.Duration, error) {
	if unit == "M" {
		return 0, fmt.Errorf("could mean minutes or months; write %sm for minutes, or use days, such as 30d", number)
	}
	switch strings.ToLower(unit) {
	case "":
		return 0, fmt.Errorf("has a number with no unit; write %[1]ss, %[1]sm, %[1]sh or %[1]sd", number)
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return time.Millisecond, nil
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, nil
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, nil
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, nil
	case "d", "day", "days":
		return day, nil
	case "w", "wk", "wks", "week", "weeks":
		return week, nil
	case "mo", "month", "months", "y", "yr", "yrs", "year", "years":
		return 0, errors.New("uses months or years, which vary in length; use days, such as 30d")
	}
	return 0, fmt.Errorf("has the unknown unit %q; %s", unit, howToWrite)
}

func fromMilliseconds(ms *big.Rat) (time.Duration, error) {
	switch {
	case ms.Sign() == 0:
		return 0, errors.New("is zero; write a positive duration, such as 90s")
	case ms.Cmp(big.NewRat(maxDuration.Milliseconds(), 1)) > 0:
		return 0, errors.New("is longer than ten years; write 3650d at most")
	case !ms.IsInt():
		return 0, errors.New("is finer than a millisecond; round it, as in 1.5s or 250ms")
	}
	return time.Duration(ms.Num().Int64()) * time.Millisecond, nil
}

// String spells the duration in a way that [ParseDuration] reads back, such as
// 1m30s or 3d.
func (d Duration) String() string {
	rest := time.Duration(d).Truncate(time.Millisecond)
	if rest == 0 {
		return "0s"
	}
	var text []byte
	if rest < 0 {
		text, rest = append(text, '-'), -rest
	}
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"d", day}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}} {
		if rest >= unit.size {
			text = fmt.Appendf(text, "%d%s", rest/unit.size, unit.name)
			rest %= unit.size
		}
	}
	return string(text)
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseDuration].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	if err != nil {
		return err
	}
	*d = parsed
	return nil
}
