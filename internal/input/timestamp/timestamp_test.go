package timestamp

import (
	"strings"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	want := time.Date(2030, 1, 2, 15, 4, 5, 0, time.UTC)
	for _, text := range []string{Example, " 2030-01-02 15:04:05z ", "2030-01-02T16:04:05.000+01:00", "2030-01-02T15:04:05+0000", "2030-01-02 09:34:05-0530"} {
		if got, err := Parse(text); err != nil || !got.Equal(want) {
			t.Errorf("Parse(%q) = %v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{"2030-01-02T15:04:05": "no time zone", "1893596645": "RFC 3339", "0001-01-01T00:00:00Z": "zero time"} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("Parse(%q) = %v, want an error with %q", text, err, cause)
		}
	}
}
