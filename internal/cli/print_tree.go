package cli

import (
	"fmt"
	"slices"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
)

// These keep a tree within one screen.
const (
	maxAncestorsDrawn   = 4
	maxDescendantsDrawn = 12
	// maxDepthDrawn counts levels below the top line. Each takes three of a terminal's 80 columns.
	maxDepthDrawn = 6
)

// treeNode is one line of a drawn tree.
type treeNode struct {
	agent, id string
	status    cell
	depth     int
	children  []*treeNode
}

// printTree draws a task among its relatives, if it has any, and then a blank line.
func (s *styledWriter) printTree(t api.Task, tree *api.Tree) {
	if tree == nil {
		return
	}
	self := nodeOf(api.Relative{ID: t.ID, Agent: t.Agent, Phase: t.Phase, State: t.State, Outcome: t.Outcome, Clock: t.Clock})
	self.status = cell{bold, self.status.text + "  ← this task"}

	ancestors := ancestorNodes(t, tree)
	above := min(len(ancestors), maxAncestorsDrawn)
	top, drawn := self, map[string]*treeNode{self.id: self}
	self.depth = above
	for _, ancestor := range ancestors[:above] {
		ancestor.children, ancestor.depth = []*treeNode{top}, top.depth-1
		top, drawn[ancestor.id] = ancestor, ancestor
	}
	rest := addDescendants(drawn, tree.Descendants)
	if len(top.children) == 0 {
		return
	}
	s.printTable(2, top.rows("", ""))

	if n := len(ancestors) - above; n > 0 {
		s.printLine(dim, "  %s: useby show %s", explain.CountAtLeast(n, "more ancestor", explain.LacksAncestors(tree)), top.id)
	}
	if len(rest) > 0 {
		s.printLine(dim, "  %s: useby list --parent %s", explain.CountAtLeast(len(rest), "more descendant", explain.LacksDescendants(tree)), rest[0].ParentID)
	}
	s.blankLine()
	if c := explain.CountCascade([]api.Task{t}, map[string]*api.Tree{t.ID: tree}); explain.IsOpen(t) && c != (explain.Cascade{}) {
		s.printCascade(c, "would be cancelled if this task were stopped.", "would not follow a stop of this task.")
		s.blankLine()
	}
}

// ancestorNodes returns the parent first. The last can be a task that the tree only points to.
func ancestorNodes(t api.Task, tree *api.Tree) (nodes []*treeNode) {
	if t.Parent == nil {
		return nil
	}
	beyond := &treeNode{agent: t.Parent.Agent, id: t.Parent.ID, status: cell{dim, "not registered, or hidden from you"}}
	for _, a := range tree.Ancestors {
		nodes = append(nodes, nodeOf(a))
		beyond.agent, beyond.id = "?", a.ParentID
	}
	cycle := beyond.id == t.ID || slices.ContainsFunc(nodes, func(n *treeNode) bool { return n.id == beyond.id })
	if beyond.id == "" || cycle {
		return nodes
	}
	return append(nodes, beyond)
}

func nodeOf(r api.Relative) *treeNode {
	return &treeNode{agent: r.Agent, id: r.ID, status: relativeStatus(r)}
}

// addDescendants puts descendants below the nodes that are drawn, and returns those that do not
// fit. It relies on each coming after its parent.
func addDescendants(drawn map[string]*treeNode, descendants []api.Relative) (rest []api.Relative) {
	room := maxDescendantsDrawn
	for _, d := range descendants {
		switch parent := drawn[d.ParentID]; {
		case drawn[d.ID] != nil:
			// In a cycle, an ancestor is also a descendant.
			drawn[d.ID].status = descendantStatus(d)
		case parent == nil || parent.depth == maxDepthDrawn || room == 0:
			rest = append(rest, d)
		default:
			drawn[d.ID] = &treeNode{agent: d.Agent, id: d.ID, status: descendantStatus(d), depth: parent.depth + 1}
			parent.children = append(parent.children, drawn[d.ID])
			room--
		}
	}
	return rest
}

// rows draws the node after branch, and everything below it after indent.
func (n *treeNode) rows(branch, indent string) [][]cell {
	rows := [][]cell{{{plain, branch + n.agent}, {dim, n.id}, n.status}}
	for i, child := range n.children {
		if i < len(n.children)-1 {
			rows = append(rows, child.rows(indent+"├─ ", indent+"│  ")...)
		} else {
			rows = append(rows, child.rows(indent+"└─ ", indent+"   ")...)
		}
	}
	return rows
}

// descendantStatus also says whether a stop of the tree's own task cancels the descendant.
func descendantStatus(d api.Relative) cell {
	status := relativeStatus(d)
	switch {
	case !explain.FollowsOrStays(d):
		return status
	case d.Follows:
		return cell{yellow, status.text + ", follows"}
	}
	return cell{status.style, status.text + ", does not follow"}
}

func relativeStatus(r api.Relative) cell {
	switch {
	case r.Phase == api.PhaseCanceling:
		return cell{red, string(r.Phase)}
	case r.Phase != api.PhaseClosed && r.State == api.StateUnknown:
		return cell{plain, "not seen yet"}
	case r.Phase != api.PhaseClosed:
		return cell{plain, string(r.State)}
	case r.Outcome == api.OutcomeFinished && r.State.Stopped():
		return cell{red, string(r.State)}
	case r.Outcome == api.OutcomeFinished:
		return cell{green, string(r.State)}
	case r.Clock != "":
		return cell{toneStyles[explain.OutcomeTone(r.Outcome)], fmt.Sprintf("%s (%s)", r.Outcome, r.Clock)}
	}
	return cell{toneStyles[explain.OutcomeTone(r.Outcome)], string(r.Outcome)}
}

func describeParent(p *api.Parent) string {
	switch {
	case p == nil:
		return ""
	case p.Tenant != "":
		return fmt.Sprintf("task %s at %s, tenant %s", p.TaskID, p.Agent, p.Tenant)
	}
	return fmt.Sprintf("task %s at %s", p.TaskID, p.Agent)
}

// describeOrphaner names the ancestor whose stop began the cascade that reached a task, if one did.
func describeOrphaner(t api.Task, tree *api.Tree) string {
	if t.OrphanedBy == "" {
		return ""
	}
	who := "its ancestor " + t.OrphanedBy
	if t.Parent != nil && t.Parent.ID == t.OrphanedBy {
		who = "its parent " + t.OrphanedBy
	}
	if tree != nil {
		if i := slices.IndexFunc(tree.Ancestors, func(a api.Relative) bool { return a.ID == t.OrphanedBy }); i >= 0 {
			a := tree.Ancestors[i]
			return fmt.Sprintf("%s (task %s at %s): %s", who, a.TaskID, a.Agent, relativeStatus(a).text)
		}
	}
	return who
}
