package humanize_test

import (
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/useby/useby/internal/humanize"
)

func TestSafe(t *testing.T) {
	for typed, want := range map[string]string{
		`plain "words" \ 100%`:  `plain "words" \ 100%`,
		"café 注文 שלום 👩\u200d🔧": "café 注文 שלום 👩\u200d🔧",
		"\x1b[2J\x1b]0;title\a": `\x1b[2J\x1b]0;title\a`,
		"one\r\ntwo\tthree":     `one\r\ntwo\tthree`,
		"\u009b31m\x7f":         `\u009b31m\x7f`,
		"\u202egnp.exe\u2066":   `\u202egnp.exe\u2066`,
		"a\u200bb\u2028c":       `a\u200bb\u2028c`,
		"half\xc3 \x9b \ufffd":  `half\xc3 \x9b ` + "\ufffd",
	} {
		if got := humanize.Safe(typed); got != want {
			t.Errorf("Safe(%q) = %q, want %q", typed, got, want)
		}
	}
}

func FuzzSafe(f *testing.F) {
	f.Add("a\x1b[31m\u202e\xff")
	f.Fuzz(func(t *testing.T, typed string) {
		safe := humanize.Safe(typed)
		harmful := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }
		if !utf8.ValidString(safe) || strings.ContainsFunc(safe, harmful) || humanize.Safe(safe) != safe {
			t.Errorf("Safe(%q) = %q", typed, safe)
		}
	})
}

func TestCount(t *testing.T) {
	for n, want := range []string{"0 tasks", "1 task", "2 tasks"} {
		if got := humanize.Count(n, "task"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRelative(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for d, want := range map[time.Duration]string{
		0:                                "now",
		-999 * time.Millisecond:          "now",
		90 * time.Second:                 "in 1m 30s",
		-5 * time.Minute:                 "5m ago",
		3*time.Hour + 13*time.Minute - 1: "in 3h 12m",
		3*time.Hour + 59*time.Second:     "in 3h",
		-(49*time.Hour + 59*time.Minute): "2d 1h ago",
	} {
		if got := humanize.Relative(now.Add(d), now); got != want {
			t.Errorf("%v: got %q, want %q", d, got, want)
		}
	}
	if got := humanize.Span(250 * time.Millisecond); got != "250ms" {
		t.Errorf("got %q, want 250ms", got)
	}
}
