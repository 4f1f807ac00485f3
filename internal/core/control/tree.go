package control

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/shared/api"
)

const (
	// maxAncestors bounds reads that must be made one after another.
	maxAncestors = 100
	// maxTreeReads bounds the descendants that are read, which include those that the caller may not see.
	maxTreeReads = 4 * api.MaxTree
	// maxConcurrentScans is how many tasks have their children read at once.
	maxConcurrentScans = 25
)

// Tree returns the tasks above and below a task, as far as the caller may see them.
func (c *Control) Tree(ctx context.Context, id string) (api.Tree, error) {
	tree := api.Tree{Ancestors: []api.Relative{}, Descendants: []api.Relative{}}
	r, err := c.load(ctx, id)
	if err == nil {
		err = c.addAncestors(ctx, &tree, r)
	}
	if err == nil {
		err = c.addDescendants(ctx, &tree, r)
	}
	return tree, err
}

func (c *Control) addAncestors(ctx context.Context, tree *api.Tree, r *task.Record) (err error) {
	for seen := map[string]bool{r.ID: true}; r.Parent != nil && !seen[r.Parent.ID()]; seen[r.ID] = true {
		if r, err = c.tasks.Get(ctx, r.Parent.ID()); errors.Is(err, store.ErrNotFound) || err == nil && !c.canSee(r) {
			return nil
		} else if err != nil {
			return err
		}
		if len(tree.Ancestors) == maxAncestors {
			tree.Truncated = true
			return nil
		}
		tree.Ancestors = append(tree.Ancestors, taskview.Relative(r))
	}
	return nil
}

func (c *Control) addDescendants(ctx context.Context, tree *api.Tree, root *task.Record) error {
	// queue holds the tasks whose children are still to be read. Follows says that a stop of the
	// root would reach them.
	queue := []api.Relative{{ID: root.ID, Follows: root.Open() || root.Stopped()}}
	for reads := 0; len(queue) > 0; {
		parents := queue[:min(len(queue), maxConcurrentScans)]
		queue = queue[len(parents):]
		pages, err := c.childrenOf(ctx, parents, api.MaxTree-len(tree.Descendants)+1)
		if err != nil {
			return err
		}
		for i, page := range pages {
			tree.Truncated = tree.Truncated || page.Next != ""
			for _, r := range page.Records {
				// A task has one parent, so a cycle can only lead back to the root.
				if reads++; r.Parent.ID() != parents[i].ID || r.ID == root.ID || !c.canSee(r) {
					continue
				}
				if len(tree.Descendants) == api.MaxTree || reads > maxTreeReads {
					tree.Truncated = true
					return nil
				}
				child := taskview.Relative(r)
				child.Follows = parents[i].Follows && r.FollowsParent()
				tree.Descendants = append(tree.Descendants, child)
				if child.Follows {
					tree.Following++
				}
				queue = append(queue, child)
			}
		}
	}
	return nil
}

// childrenOf reads the first page of each task's children.
func (c *Control) childrenOf(ctx context.Context, parents []api.Relative, limit int) ([]store.Page, error) {
	pages := make([]store.Page, len(parents))
	group, ctx := errgroup.WithContext(ctx)
	for i, parent := range parents {
		group.Go(func() (err error) {
			pages[i], err = c.tasks.Scan(ctx, store.Scope{Parent: parent.ID}, "", limit)
			return err
		})
	}
	return pages, group.Wait()
}
