package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rivo/uniseg"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func relative(id, parent string) api.Relative {
	return api.Relative{ID: id, ParentID: parent, Agent: "q", Phase: api.PhaseWatching, State: api.StateWorking}
}

func follower(id, parent string) api.Relative {
	r := relative(id, parent)
	r.Follows = true
	return r
}

func drawTree(parent string, tree api.Tree) string {
	var out strings.Builder
	t := api.Task{ID: "me", Agent: "quotes", Phase: api.PhaseWatching, State: api.StateWorking}
	if parent != "" {
		t.Parent = &api.Parent{Agent: "planner", ID: parent}
	}
	(&styledWriter{to: &out}).printTree(t, &tree)
	return out.String()
}

func TestDrawingATree(t *testing.T) {
	got := drawTree("p", api.Tree{
		Ancestors: []api.Relative{{ID: "p", ParentID: "g", Agent: "a\x1b[2J", Phase: api.PhaseClosed, Outcome: api.OutcomeExpired, Clock: policy.TTL}},
		Descendants: []api.Relative{
			relative("a", "me"),
			{ID: "b", ParentID: "me", Agent: "q", Phase: api.PhaseClosed, Outcome: api.OutcomeFinished, State: api.StateCompleted},
			{ID: "c", ParentID: "a", Agent: "q", Phase: api.PhaseCanceling},
		},
	})
	const want = `  ?              g   not registered, or hidden from you
  └─ a\x1b[2J    p   expired (ttl)
     └─ quotes   me  working  ← this task
        ├─ q     a   working, does not follow
        │  └─ q  c   canceling
        └─ q     b   completed

1 open descendant would not follow a stop of this task.

`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestABigTreeIsDrawnShort(t *testing.T) {
	var tree api.Tree
	for i := range 50 {
		tree.Ancestors = append(tree.Ancestors, relative(fmt.Sprint("up", i), fmt.Sprint("up", i+1)))
	}
	tree.Ancestors[49].ParentID = ""
	for i := range api.MaxDescendants {
		tree.Descendants = append(tree.Descendants, relative(fmt.Sprint("down", i), "me"))
	}
	got := drawTree("up0", tree)
	if strings.Count(got, "\n") > 22 || !strings.Contains(got, "  46 more ancestors: useby show up3\n") ||
		!strings.Contains(got, "  988 more descendants: useby list --parent me\n") {
		t.Errorf("got\n%s", got)
	}
	tree.Truncated = true
	if got := drawTree("up0", tree); !strings.Contains(got, "At least 988 more descendants") || !strings.Contains(got, "  46 more ancestors") {
		t.Errorf("got\n%s", got)
	}
}

func TestADeepTreeFitsATerminal(t *testing.T) {
	tree := api.Tree{Ancestors: []api.Relative{relative("up", "")}}
	for i, parent := 0, "me"; i < 15; i++ {
		d := follower(fmt.Sprintf("%024d", i), parent)
		d.Agent, d.State = "helpdesk", api.StateInputRequired
		tree.Descendants, parent = append(tree.Descendants, d), d.ID
	}
	got := drawTree("up", tree)
	for line := range strings.Lines(got) {
		if uniseg.StringWidth(line) > 80 {
			t.Errorf("too wide: %s", line)
		}
	}
	if !strings.Contains(got, "  10 more descendants: useby list --parent "+tree.Descendants[4].ID) || !strings.Contains(got, "\n15 descendants would be cancelled") {
		t.Errorf("got\n%s", got)
	}
}

func TestACycleIsDrawnOnce(t *testing.T) {
	got := drawTree("p", api.Tree{
		Ancestors:   []api.Relative{relative("p", "g"), relative("g", "me")},
		Descendants: []api.Relative{follower("g", "me"), follower("p", "g"), relative("x", "g")},
	})
	const want = `  q             g   working, follows
  ├─ q          p   working, follows
  │  └─ quotes  me  working  ← this task
  └─ q          x   working, does not follow

2 descendants would be cancelled if this task were stopped.
1 open descendant would not follow a stop of this task.

`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestACycleHasNoMissingAncestor(t *testing.T) {
	if got := drawTree("me", api.Tree{}); got != "" {
		t.Errorf("its own parent:\n%s", got)
	}
	for _, above := range []string{"me", "p"} {
		if got := drawTree("p", api.Tree{Ancestors: []api.Relative{relative("p", above)}}); strings.Count(got, "\n") != 3 {
			t.Errorf("below a child of %s:\n%s", above, got)
		}
	}
}

func TestCountingACascade(t *testing.T) {
	trees := map[string]*api.Tree{
		// b is durable, so c follows only b's own cancel.
		"a":    {Descendants: []api.Relative{relative("b", "a"), follower("d", "a"), {ID: "e", Phase: api.PhaseClosed}, {ID: "f", Phase: api.PhaseCanceling}, relative("c", "b")}},
		"b":    {Descendants: []api.Relative{follower("c", "b")}},
		"x":    {Truncated: true},
		"both": {Ancestors: make([]api.Relative, api.MaxAncestors), Descendants: make([]api.Relative, api.MaxDescendants), Truncated: true},
		"z":    {Descendants: []api.Relative{follower("y", "z")}, Truncated: true},
	}
	for ids, want := range map[string]string{
		"a":        "1 descendant will follow, once the cancel has taken effect.\n2 open descendants will not follow, and may keep running. To see which, run useby show.\n",
		"b a":      "2 descendants will follow, once the cancel has taken effect.\n",
		"z":        "At least 1 descendant will follow, once the cancel has taken effect.\n",
		"b unread": "At least 1 descendant will follow, once the cancel has taken effect.\n",
		"x":        "There are too many relatives to count, so some descendants may follow.\n",
		"both":     "There are too many relatives to count, so some descendants may follow.\n",
		"unread":   "",
	} {
		var cancelled []api.Task
		for id := range strings.FieldsSeq(ids) {
			cancelled = append(cancelled, api.Task{ID: id})
		}
		var out strings.Builder
		if (&styledWriter{to: &out}).printCascade(explain.CountCascade(cancelled, trees), willFollow, willStay); out.String() != want {
			t.Errorf("cancelling %s: got %q, want %q", ids, &out, want)
		}
	}
}
