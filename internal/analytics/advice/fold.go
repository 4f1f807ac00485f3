package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/humanize"
)

// Fold returns the advice that is worth showing in full, and the groups that have too
// little data for every clock. A clock that kills work in progress is never folded. Nor is a
// lone group, so that a filter can open one.
func Fold(t *stats.Stats, keep float64) (shown []Advice, folded []*stats.Group) {
	for _, g := range t.Groups {
		all := For(g, keep)
		if len(t.Groups) == 1 || slices.ContainsFunc(all, func(a Advice) bool { return !a.Has(TooFew) || a.Has(KillsProgress) }) {
			shown = append(shown, all...)
		} else {
			folded = append(folded, g)
		}
	}
	return shown, folded
}

// DescribeFolded returns the line that stands for groups with too little data. It names
// the largest few.
func DescribeFolded(groups []*stats.Group) string {
	const maxNames = 3
	var (
		names []string
		tasks int
	)
	for i, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b *stats.Group) int { return b.Tasks() - a.Tasks() }) {
		if tasks += g.Tasks(); i < maxNames {
			names = append(names, fmt.Sprintf("%s (policy %s)", g.Agent, g.Policy))
		}
	}
	list := strings.Join(names, ", ")
	if others := len(groups) - len(names); others > 0 {
		list += " and " + humanize.Number(others) + " more"
	}
	return fmt.Sprintf("Too little data in %s, with %s: %s. To see one, run useby report or advise with --agent and --policy.",
		humanize.CountGrouped(len(groups), "group"), humanize.CountGrouped(tasks, "task"), list)
}
