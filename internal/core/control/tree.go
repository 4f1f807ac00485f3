package control

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/shared/api"
)

const (
	// maxTreeReads bounds the descendants that are read, which include those that the caller may not see.
	maxTreeReads = 2 * api.MaxDescendants
	// maxConcurrentScans tasks have a page of treePage children read at once.
	treePage           = 100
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
		r, err = c.load(ctx, r.Parent.ID())
		if _, missing := errors.AsType[*NotFound](err); missing {
			return nil
		} else if err != nil {
			return err
		}
		if len(tree.Ancestors) == api.MaxAncestors {
			tree.Truncated = true
			return nil
		}
		tree.Ancestors = append(tree.Ancestors, taskview.Relative(r))
	}
	return nil
}

// branch is a task whose children are still to be read, from a position on.
type branch struct {
	id, after string
	// stops says that the task was stopped, or would be if the tree's own task were.
	stops bool
}

func (c *Control) addDescendants(ctx context.Context, tree *api.Tree, root *task.Record) error {
	queue := []branch{{id: root.ID, stops: root.Open() || root.Stopped()}}
	for reads := 0; len(queue) > 0; {
		parents := queue[:min(len(queue), maxConcurrentScans)]
		pages, err := c.childrenOf(ctx, parents)
		if err != nil {
			return err
		}
		var unfinished, below []branch
		for i, parent := range parents {
			if parent.after = pages[i].Next; parent.after != "" {
				unfinished = append(unfinished, parent)
			}
			for _, r := range pages[i].Records {
				// A task has one parent, so a cycle can only lead back to the root.
				shown := r.Parent.ID() == parent.id && r.ID != root.ID && c.canSee(r)
				if reads++; reads > maxTreeReads || shown && len(tree.Descendants) == api.MaxDescendants {
					tree.Truncated = true
					return nil
				}
				if !shown {
					continue
				}
				child := taskview.Relative(r)
				if child.Follows = parent.stops && r.FollowsParent(); child.Follows {
					tree.Following++
				}
				tree.Descendants = append(tree.Descendants, child)
				below = append(below, branch{id: r.ID, stops: child.Follows || r.Stopped()})
			}
		}
		queue = slices.Concat(unfinished, queue[len(parents):], below)
	}
	return nil
}

// childrenOf reads the next page of each branch.
func (c *Control) childrenOf(ctx context.Context, parents []branch) ([]store.Page, error) {
	pages := make([]store.Page, len(parents))
	group, ctx := errgroup.WithContext(ctx)
	for i, parent := range parents {
		group.Go(func() (err error) {
			pages[i], err = c.tasks.Scan(ctx, store.Scope{Parent: parent.id}, parent.after, treePage)
			return err
		})
	}
	return pages, group.Wait()
}
