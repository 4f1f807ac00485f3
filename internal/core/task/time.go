package task

import (
	"math"
	"time"

	"github.com/useby/useby/shared/policy"
)

// Time is an instant in Unix milliseconds; zero means that there is none. The
// rules count in the unit that is stored, so a record means exactly the same
// after a round trip through a store.
type Time int64

// Duration is a length of time in milliseconds.
type Duration int64

// Common durations.
const (
	Second Duration = 1000
	Minute          = 60 * Second
	Hour            = 60 * Minute
	Day             = 24 * Hour
)

// never sorts after every real time.
const never Time = math.MaxInt64

// At converts a reading of the clock. It rounds down, so that "now" is never
// ahead of the truth.
func At(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMilli())
}

// atOrAfter converts a promised time. It rounds up, so that no promise is cut short.
func atOrAfter(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return At(t.Add(time.Millisecond - 1))
}

// Std returns t in UTC, or the zero time.Time if there is none.
func (t Time) Std() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(t)).UTC()
}

// Add returns the time s after t.
func (t Time) Add(s Duration) Time { return t + Time(s) }

// Sub returns the duration from u to t.
func (t Time) Sub(u Time) Duration { return Duration(t - u) }

// String spells t in RFC 3339, to the second.
func (t Time) String() string { return t.Std().Format(time.RFC3339) }

// DurationOf converts a duration.
func DurationOf[D time.Duration | policy.Duration](d D) Duration {
	return Duration(time.Duration(d).Milliseconds())
}

// Std returns s as a time.Duration.
func (s Duration) Std() time.Duration { return time.Duration(s) * time.Millisecond }

// String spells s as a policy would.
func (s Duration) String() string { return policy.Duration(s.Std()).String() }

// rounded drops the digits of a duration that people do not need.
func rounded(s Duration) Duration {
	switch {
	case s >= Hour:
		return s - s%Minute
	case s >= Second:
		return s - s%Second
	}
	return s
}
