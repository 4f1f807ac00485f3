// Package timestamp parses the times in requests, files and flags.
package timestamp

import (
	"fmt"
	"strings"
	"time"
)

// Example is a valid time, for error messages.
const Example = "2030-01-02T15:04:05Z"

// Parse reads RFC 3339, with a T or a space. It rejects a time without a zone,
// since a guess could move a deadline by hours.
func Parse(text string) (time.Time, error) {
	normalized := strings.ToUpper(strings.TrimSpace(text))
	if date := len(time.DateOnly); len(normalized) > date && normalized[date] == ' ' {
		normalized = normalized[:date] + "T" + normalized[date+1:]
	}
	t, err := time.Parse(time.RFC3339, normalized)
	if err != nil {
		// strftime's %z, and so most shells, leave the colon out of an offset.
		t, err = time.Parse("2006-01-02T15:04:05Z0700", normalized)
	}
	if err == nil && t.IsZero() {
		return t, fmt.Errorf("%q is the zero time; give a real one or leave it out", text)
	}
	if err == nil {
		return t, nil
	}
	if _, err := time.Parse("2006-01-02T15:04:05", normalized); err == nil {
		return t, fmt.Errorf("%.50q has no time zone; add Z for UTC, or an offset such as +01:00", text)
	}
	return t, fmt.Errorf("%.50q is not a time in RFC 3339 with a zone; write it as in %s", text, Example)
}
