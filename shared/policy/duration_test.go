package policy_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/shared/policy"
)

const day = 24 * time.Hour

var spellings = map[time.Duration][]string{
	250 * time.Millisecond: {"250ms", "0.25s", ".25 s", "PT0.25S"},
	90 * time.Second:       {"90s", "90S", "90 seconds", " 90\u00a0secs ", "PT90S", "pt1m30s", "1.5m", "1 minute, 30 seconds", "090s"},
	10 * time.Minute:       {"010m", "10 Min"},
	90 * time.Minute:       {"1h30m", "1.5h", "1h 30m", "1 hour and 30 minutes", "PT1H30M", "0d1h30m0s"},
	3 * day:                {"3d", "72h", "3 days", "P3D", "P2DT24H", "P0Y0M3DT0H0M0S"},
	14 * day:               {"2w", "P2W"},
	3650 * day:             {"3650d"},
}

// invalidTexts holds what is not a duration, by what is said of it.
var invalidTexts = map[string][]string{
	"no unit":           {"90", "1.5", "1h30"},
	"is zero":           {"0s", "0h0m", "PT0S"},
	"is negative":       {"-5m"},
	"minutes or months": {"1M", "1h30M"},
	"vary in length":    {"1mo", "P1M", "P1Y", "1 year"},
	"out of order":      {"4m30m", "30m1h"},
	"unknown unit":      {"5 fortnights", "1e3s", "100us"},
	"ten years":         {"3651d", "99999999999999999999999h"},
	"finer than":        {"0.5ms", "1.0001s"},
	"too long":          {strings.Repeat("1", 101)},
	"is not a duration": {"", "h", "1:30", "1,5h", "1,500s", "1 500s", "1_000s", "1h-30m", "+5m", "P", "PT", "1..5h", "1h,", "٥s"},
}

func TestParseDuration(t *testing.T) {
	for want, texts := range spellings {
		for _, text := range texts {
			if got, err := policy.ParseDuration(text); err != nil || time.Duration(got) != want {
				t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
			}
		}
	}
	for want, texts := range invalidTexts {
		for _, text := range texts {
			if got, err := policy.ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, %v; want an error with %q", text, got, err, want)
			}
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, texts := range spellings {
		f.Add(texts[0])
	}
	for _, texts := range invalidTexts {
		f.Add(texts[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := policy.ParseDuration(text)
		if err != nil {
			return
		}
		got := time.Duration(d)
		if got <= 0 || got > 3650*day || got%time.Millisecond != 0 {
			t.Fatalf("%q was read as %v", text, got)
		}
		if again, err := policy.ParseDuration(d.String()); err != nil || again != d {
			t.Fatalf("%q was written as %s, and read back as %v, %v", text, d, again, err)
		}
		// The standard library works in floating point.
		if std, err := time.ParseDuration(text); err == nil && (std-got).Abs() > time.Microsecond {
			t.Fatalf("%q was read as %v, but Go reads it as %v", text, got, std)
		}
	})
}

func ExampleParseDuration() {
	fmt.Println(policy.ParseDuration("1.5 days"))
	_, err := policy.ParseDuration("90")
	fmt.Println(err)
	// Output:
	// 1d12h <nil>
	// "90" has a number with no unit; write 90s, 90m, 90h or 90d
}
