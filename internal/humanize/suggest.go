package humanize

import (
	"fmt"
	"strings"
)

// maxChoicesListed keeps a hint readable when there are many known names.
const maxChoicesListed = 16

// Hint finishes an "unknown name" error: with the nearest known name if one is
// close, and otherwise with the choices.
func Hint[S ~string](typed string, known []S) string {
	if len(known) == 0 {
		return "there are none"
	}
	if name, ok := nearest(typed, known); ok {
		return fmt.Sprintf("did you mean %q?", name)
	}
	var names []string
	for _, name := range known[:min(len(known), maxChoicesListed)] {
		names = append(names, string(name))
	}
	if len(known) > maxChoicesListed {
		names = append(names, "…")
	}
	return "use one of " + strings.Join(names, ", ")
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func normalizeName(name string) []rune { return []rune(separators.Replace(strings.ToLower(name))) }

func nearest[S ~string](typed string, known []S) (best S, found bool) {
	a := normalizeName(typed)
	limit := min(len(a)/3, 3) + 1
	for _, name := range known {
		b := normalizeName(string(name))
		if max(len(a)-len(b), len(b)-len(a)) >= limit {
			continue
		}
		if d := editDistance(a, b); d < limit {
			best, limit, found = name, d, true
		}
	}
	return best, found
}

// editDistance counts the edits between two words. Swapping adjacent letters is a
// common typo, so it counts as one edit.
func editDistance(a, b []rune) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
