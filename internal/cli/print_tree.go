package cli

import (
	"fmt"
	"slices"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// These keep a tree within one screen.
const (
	maxAncestorsDrawn   = 4
	maxDescendantsDrawn = 12
)

// treeNode is one line of a drawn tree.
type treeNode struct {
	agent, id string
	status    cell
	children  []*treeNode
}

// printTree draws a task among its relatives, if it has any, and then a blank line.
func (s *styledWriter) printTree(t api.Task, tree *api.Tree) {
	if tree == nil {
		return
	}
	self := nodeOf(api.Relative{ID: t.ID, Agent: t.Agent, Phase: t.Phase, State: t.State, Outcome: t.Outcome, Clock: t.Clock})
	self.status = cell{bold, self.status.text + "  ← this task"}
	drawn := min(len(tree.Descendants), maxDescendantsDrawn)
	self.addDescendants(tree.Descendants[:drawn])

	top, ancestors := self, ancestorNodes(t, tree)
	for _, ancestor := range ancestors[:min(len(ancestors), maxAncestorsDrawn)] {
		ancestor.children, top = []*treeNode{top}, ancestor
	}
	if len(top.children) == 0 {
		return
	}
	s.printTable(2, top.rows("", ""))

	more := func(n int, noun string) string {
		if tree.Truncated {
			return "At least " + humanize.CountGrouped(n, "more "+noun)
		}
		return humanize.CountGrouped(n, "more "+noun)
	}
	if n := len(ancestors) - maxAncestorsDrawn; n > 0 {
		s.printLine(dim, "  %s: useby show %s", more(n, "ancestor"), top.id)
	}
	if rest := tree.Descendants[drawn:]; len(rest) > 0 {
		s.printLine(dim, "  %s. To list a task's children: useby list --parent %s", more(len(rest), "descendant"), rest[0].ParentID)
	}
	s.blankLine()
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

// addDescendants relies on each coming after its parent.
func (n *treeNode) addDescendants(descendants []api.Relative) {
	nodes := map[string]*treeNode{n.id: n}
	for _, d := range descendants {
		if parent := nodes[d.ParentID]; parent != nil {
			nodes[d.ID] = nodeOf(d)
			parent.children = append(parent.children, nodes[d.ID])
		}
	}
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
		return cell{outcomeStyle(r.Outcome), fmt.Sprintf("%s (%s)", r.Outcome, r.Clock)}
	}
	return cell{outcomeStyle(r.Outcome), string(r.Outcome)}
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
