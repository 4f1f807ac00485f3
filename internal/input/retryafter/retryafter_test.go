package retryafter

import (
	"net/http"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	now := time.Date(2026, 3, 2, 13, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "NaN": 0, "120": 2 * time.Minute, "1.5": 1500 * time.Millisecond,
		"99999999999999999999": maxSeconds * time.Second,
		"1e999":                maxSeconds * time.Second,
		now.Add(time.Hour).Format(http.TimeFormat):  time.Hour,
		now.Add(-time.Hour).Format(http.TimeFormat): 0,
	} {
		if got := Parse(header, now); got != want {
			t.Errorf("%q: got %s, want %s", header, got, want)
		}
	}
}
