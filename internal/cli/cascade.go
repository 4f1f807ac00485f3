package cli

import (
	"context"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// cascade counts the open descendants of tasks that are cancelled, or might be.
type cascade struct {
	following, staying int
	// Each says that there may be more: a tree was too big, or could not be read.
	truncated, unread bool
}

// foreseeCascade reads the trees before the cancel, because afterwards the descendants are
// already closing.
func (r *remote) foreseeCascade(ctx context.Context, tasks []api.Task) func(cancelled []api.Task) {
	trees := r.fetchTrees(ctx, tasks, cancelTreeTimeout)
	return func(cancelled []api.Task) { r.out.printCascade(countCascade(cancelled, trees), willFollow, willStay) }
}

// countCascade counts each descendant once, although one cancelled task can be below another.
func countCascade(cancelled []api.Task, trees map[string]*api.Tree) (c cascade) {
	follows := map[string]bool{}
	for _, t := range cancelled {
		tree := trees[t.ID]
		if tree == nil {
			c.unread = true
			continue
		}
		c.truncated = c.truncated || lacksDescendants(tree)
		for _, d := range tree.Descendants {
			if followsOrStays(d) {
				follows[d.ID] = follows[d.ID] || d.Follows
			}
		}
	}
	for _, t := range cancelled {
		delete(follows, t.ID)
	}
	for _, follow := range follows {
		if follow {
			c.following++
		} else {
			c.staying++
		}
	}
	return c
}

// followsOrStays is false for a descendant that is closed, or is being cancelled for a reason of its own.
func followsOrStays(d api.Relative) bool {
	return d.Phase == api.PhaseWatching || d.Phase == api.PhaseCanceling && d.Follows
}

// printCascade says how many descendants follow and how many stay. Each phrase comes after its count.
func (s *styledWriter) printCascade(c cascade, follow, stay string) {
	unsure := c.truncated || c.unread
	if c.following > 0 {
		s.printLine(yellow, "%s %s", countAtLeast(c.following, "descendant", unsure), follow)
	} else if c.truncated {
		s.printLine(yellow, "There are too many relatives to count, so some descendants may follow.")
	}
	if c.staying > 0 {
		s.printLine(yellow, "%s %s", countAtLeast(c.staying, "open descendant", unsure), stay)
	}
}

// What cancel and resume say of descendants.
const (
	willFollow = "will follow, once the cancel has taken effect."
	willStay   = "will not follow, and may keep running. To see which, run useby show."
)

// countAtLeast starts a sentence with a count, which is only a lower bound if unsure.
func countAtLeast(n int, noun string, unsure bool) string {
	if unsure {
		return "At least " + humanize.CountGrouped(n, noun)
	}
	return humanize.CountGrouped(n, noun)
}
