package control

import (
	"context"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Adoption is an agent's note of how far its adoption has got.
type Adoption struct {
	// Began is when the latest pass over the agent's tasks began.
	Began task.Time `json:"began,omitzero"`
	// Pass is nil unless that pass is still under way.
	Pass *Pass `json:"pass,omitempty"`
	// Last is the result of the latest pass that ended.
	Last *api.Adoption `json:"last,omitempty"`
}

// Pass is the place to carry on from in an agent's lists of tasks.
type Pass struct {
	// States holds the states still to be listed, and Token the next page of the first.
	States []api.State `json:"states"`
	Token  string      `json:"token,omitempty"`
	Pages  int         `json:"pages,omitempty"`
	api.Adoption
}

// Adoption returns an agent's note.
func (c *Control) Adoption(ctx context.Context, agent string) (*store.Note[Adoption], error) {
	return store.ReadNote[Adoption](ctx, c.tasks, "adoption-"+agent)
}
