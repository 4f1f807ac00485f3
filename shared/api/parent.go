package api

import "github.com/useby/useby/shared/policy"

// Parent names the task on whose behalf another was started.
type Parent struct {
	Agent  string `json:"agent" doc:"The name or url of the parent's agent."`
	TaskID string `json:"taskId" doc:"That agent's id for the parent."`
	Tenant string `json:"tenant,omitempty" doc:"The A2A tenant. That agent's by default."`
	ID     string `json:"id,omitempty" doc:"useby's id for the parent. A task shows it, and a registration can leave it out."`
}

// Stopped reports whether a task in this state was ended before its work was done. Its
// children are then orphans.
func (s State) Stopped() bool { return s.Terminal() && s != StateCompleted }

// The most relatives of each kind that a [Tree] holds.
const (
	// MaxAncestors is low because they must be read one after another.
	MaxAncestors = 100
	// MaxDescendants is as many as a page of a list.
	MaxDescendants = 1000
)

// Tree is the registered tasks above and below a task. It ends wherever a task is not
// registered, or is one that the caller may not see.
type Tree struct {
	Ancestors   []Relative `json:"ancestors" doc:"The task's parent, then that one's parent, and so on."`
	Descendants []Relative `json:"descendants" doc:"Up to 1000, level by level. Each comes after its parent."`
	Following   int        `json:"following" doc:"How many of these descendants have follows set."`
	Truncated   bool       `json:"truncated,omitempty" doc:"There are more ancestors or descendants than these."`
}

// Relative is one task of a [Tree].
type Relative struct {
	ID       string       `json:"id" doc:"useby's id."`
	ParentID string       `json:"parentId,omitempty" doc:"useby's id for its parent."`
	Agent    string       `json:"agent" doc:"The agent's name."`
	TaskID   string       `json:"taskId" doc:"The agent's id for the task."`
	Phase    Phase        `json:"phase" enum:"watching,canceling,closed" doc:"What useby is doing about the task."`
	State    State        `json:"state" enum:"unknown,submitted,working,input-required,auth-required,completed,failed,canceled,rejected" doc:"As last seen."`
	Outcome  Outcome      `json:"outcome,omitempty" enum:"finished,expired,canceled,released,lost,abandoned,purged" doc:"Set once the task is closed."`
	Clock    policy.Clock `json:"clock,omitempty" doc:"The clock that expired."`
	Follows  bool         `json:"follows,omitempty" doc:"An open descendant that useby will cancel if the tree's own task is stopped. A pause, a renewal or a ladder can delay that."`
}
