package humanize_test

import (
	"strings"
	"testing"

	"github.com/useby/useby/internal/humanize"
)

func TestHint(t *testing.T) {
	clocks := []string{"ttl", "working", "input-required", "auth-required", "idle"}
	const choices = "use one of ttl, working, input-required, auth-required, idle"
	for _, c := range []struct {
		name, typed string
		known       []string
		want        string
	}{
		{"another separator", "input_required", clocks, `did you mean "input-required"?`},
		{"other capitals", "AuthRequired", clocks, `did you mean "auth-required"?`},
		{"a swap is one edit", "tlt", clocks, `did you mean "ttl"?`},
		{"a dropped letter", "workng", clocks, `did you mean "working"?`},
		{"the nearest, not the first", "agentss", []string{"agent", "agents"}, `did you mean "agents"?`},
		{"letters, not bytes", "cafe", []string{"café"}, `did you mean "café"?`},
		{"nothing near", "deadline", clocks, choices},
		{"a short word must match exactly", "id", clocks, choices},
		{"nothing typed", "", clocks, choices},
		{"a very long name", strings.Repeat("t", 1<<20), clocks, choices},
		{"nothing known", "ttl", nil, "there are none"},
		{"too many to list", "42", strings.Split("abcdefghijklmnopq", ""), "use one of a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, …"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := humanize.Hint(c.typed, c.known); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
