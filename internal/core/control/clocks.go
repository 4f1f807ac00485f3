package control

import (
	"context"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/shared/api"
)

// Clocks returns a task's clocks as they are, or as a reapply of q.Policy would leave
// them. It saves nothing, and refuses a policy whenever Reapply would.
func (c *Control) Clocks(ctx context.Context, id string, q api.ClocksQuery) (api.Clocks, error) {
	r, err := c.load(ctx, id)
	if err != nil {
		return api.Clocks{}, err
	}
	now := c.now()
	if q.Policy != "" {
		if err := c.reapply(r, task.Request{Caller: c.caller, At: now}, q.Policy); err != nil {
			return api.Clocks{}, err
		}
	}
	return taskview.Clocks(r, now), nil
}
