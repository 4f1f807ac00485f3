package control

import (
	"cmp"
	"errors"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// resolveParent names a parent as its own registration would, so that the two have one id. The
// caller must be allowed its agent, because a child shows when and how its parent ended.
func (c *Control) resolveParent(given *api.Parent) (*api.Parent, error) {
	if given == nil {
		return nil, nil
	}
	agent, err := c.usableAgent(given.Agent)
	if invalid, ok := errors.AsType[*task.Invalid](err); ok {
		invalid.Field = "parent.agent"
	} else if forbidden, ok := errors.AsType[*Forbidden](err); ok {
		forbidden.Field = "parent.agent"
	}
	if err != nil {
		return nil, err
	}
	parent := &api.Parent{Agent: agent.Name, TaskID: given.TaskID, Tenant: cmp.Or(given.Tenant, agent.Tenant)}
	if given.ID != "" && given.ID != task.ID(parent.Agent, parent.Tenant, parent.TaskID) {
		return nil, &task.Invalid{Field: "parent.id", Text: "is not the id of the task that agent, taskId and tenant name; leave it out"}
	}
	return parent, nil
}
