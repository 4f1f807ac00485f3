// Package humanize formats numbers, times, policies and spelling hints for people to read.
package humanize

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns s as one line that is safe to print on a terminal: it cannot move the
// cursor, change colours, reorder text or hide any. Such characters are escaped as in
// Go source (\n, \x1b, \u202e), so none is silently lost. It does not escape HTML or
// Markdown.
func Safe(s string) string {
	var safe strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if visible(r, size) {
			safe.WriteString(s[:size])
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			safe.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return safe.String()
}

func visible(r rune, size int) bool {
	// Several scripts, and emoji, need the two zero-width joiners.
	const nonJoiner, joiner = 0x200c, 0x200d
	if r == utf8.RuneError && size == 1 {
		return false
	}
	return unicode.IsGraphic(r) || r == nonJoiner || r == joiner
}

// Count formats a number with its noun, as in "1 task" or "2 tasks".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
