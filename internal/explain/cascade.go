package explain

import (
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// Cascade counts the open descendants of tasks that are cancelled, or might be.
type Cascade struct {
	Following, Staying int
	// Each says that there may be more: a tree was too big, or could not be read.
	Truncated, Unread bool
}

// CountCascade counts each descendant once, although one cancelled task can be below another.
func CountCascade(cancelled []api.Task, trees map[string]*api.Tree) (c Cascade) {
	follows := map[string]bool{}
	for _, t := range cancelled {
		tree := trees[t.ID]
		if tree == nil {
			c.Unread = true
			continue
		}
		c.Truncated = c.Truncated || LacksDescendants(tree)
		for _, d := range tree.Descendants {
			if FollowsOrStays(d) {
				follows[d.ID] = follows[d.ID] || d.Follows
			}
		}
	}
	for _, t := range cancelled {
		delete(follows, t.ID)
	}
	for _, follow := range follows {
		if follow {
			c.Following++
		} else {
			c.Staying++
		}
	}
	return c
}

// FollowsOrStays is false for a descendant that is closed, or is being cancelled for a reason of its own.
func FollowsOrStays(d api.Relative) bool {
	return d.Phase == api.PhaseWatching || d.Phase == api.PhaseCanceling && d.Follows
}

// CountAtLeast starts a sentence with a count, which is only a lower bound if unsure.
func CountAtLeast(n int, noun string, unsure bool) string {
	if unsure {
		return "At least " + humanize.CountGrouped(n, noun)
	}
	return humanize.CountGrouped(n, noun)
}

// LacksAncestors reports whether a tree was cut at its top. Truncated covers both ends.
func LacksAncestors(tree *api.Tree) bool {
	return tree.Truncated && len(tree.Ancestors) >= api.MaxAncestors
}

// LacksDescendants reports whether a tree was cut at its bottom.
func LacksDescendants(tree *api.Tree) bool {
	return tree.Truncated && (!LacksAncestors(tree) || len(tree.Descendants) >= api.MaxDescendants)
}

// WillFollow is what a cancel does to the descendants that follow it.
const WillFollow = "will follow, once the cancel has taken effect."

// Sentences says how many descendants follow and how many stay. Each phrase comes after its count.
func (c Cascade) Sentences(follow, stay string) (sentences []string) {
	unsure := c.Truncated || c.Unread
	if c.Following > 0 {
		sentences = append(sentences, CountAtLeast(c.Following, "descendant", unsure)+" "+follow)
	} else if c.Truncated {
		sentences = append(sentences, "There are too many relatives to count, so some descendants may follow.")
	}
	if c.Staying > 0 {
		sentences = append(sentences, CountAtLeast(c.Staying, "open descendant", unsure)+" "+stay)
	}
	return sentences
}
