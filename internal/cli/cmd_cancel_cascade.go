package cli

import (
	"context"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// cascade counts the open descendants of the tasks that a command cancelled.
type cascade struct {
	following, staying int
	// Each says that there may be more: a tree was too big, or could not be read.
	truncated, unread bool
}

// foreseeCascade reads the trees before the cancel, because afterwards the descendants are
// already closing.
func (r *remote) foreseeCascade(ctx context.Context, tasks []api.Task) func(cancelled []api.Task) {
	trees := r.fetchTrees(ctx, tasks, cancelTreeTimeout)
	return func(cancelled []api.Task) { r.out.printCascade(countCascade(cancelled, trees)) }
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
		c.truncated = c.truncated || tree.Truncated
		for _, d := range tree.Descendants {
			// One that is being cancelled for a reason of its own neither follows nor stays.
			if d.Phase == api.PhaseWatching || d.Phase == api.PhaseCanceling && d.Follows {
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

func (s *styledWriter) printCascade(c cascade) {
	count := func(n int, noun string) string {
		if c.truncated || c.unread {
			return "At least " + humanize.CountGrouped(n, noun)
		}
		return humanize.CountGrouped(n, noun)
	}
	if c.following > 0 {
		s.printLine(yellow, "%s will follow, once the cancel has taken effect.", count(c.following, "descendant"))
	} else if c.truncated {
		s.printLine(yellow, "There are too many relatives to count, so some descendants may follow.")
	}
	if c.staying > 0 {
		s.printLine(yellow, "%s will not follow, and may keep running. To see which, run useby show.", count(c.staying, "open descendant"))
	}
}
