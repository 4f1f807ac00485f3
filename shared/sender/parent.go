package sender

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
)

// maxAgentLength allows for a url.
const maxAgentLength = 2048

// chooseParent returns the parent of the task that a message with this metadata starts, or nil.
func (c *core) chooseParent(ctx context.Context, metadata map[string]any) *api.Parent {
	parent, err := deadline.ReadParent(metadata)
	switch {
	case err != nil:
		// The sender meant some other task than the context's, so that is no substitute.
		c.options.OnError(ctx, fmt.Errorf("ignored a message's parent: %w", err))
		return nil
	case parent == api.Parent{}:
		var inherits bool
		if parent, inherits = deadline.ParentFromContext(ctx); !inherits {
			return nil
		}
	}
	// The whole registration would be refused, with no word of which field was at fault.
	if len(parent.Agent) > maxAgentLength || !fits(parent.TaskID) || parent.Tenant != "" && !fits(parent.Tenant) {
		c.options.OnError(ctx, fmt.Errorf("ignored a message's parent: useby cannot store task %.100q of agent %.100q", parent.TaskID, parent.Agent))
		return nil
	}
	return &parent
}

// parentToLeave returns the parent that is to stay in a message with this metadata. A sender
// that registers nothing leaves it for a proxy. Otherwise it goes, because an agent could pass
// it on as its own children's.
func (c *core) parentToLeave(metadata map[string]any) (parent api.Parent) {
	if c.useby == nil {
		parent, _ = deadline.ReadParent(metadata) // chooseParent reports a malformed one.
	}
	return parent
}

// hasParent reports whether a task has the parent that a registration gave. useby shows a name
// for a url, and the agent's own tenant for none, so those are not compared.
func hasParent(task api.Task, given api.Parent) bool {
	got := task.Parent
	return got != nil && got.TaskID == given.TaskID && (given.Tenant == "" || got.Tenant == given.Tenant) &&
		(strings.Contains(given.Agent, "/") || got.Agent == given.Agent)
}

// refusesParent reports whether useby would not take a registration's parent. A release that
// has no parents refuses the field as unknown.
func refusesParent(problem *api.Problem) bool {
	field, _, _ := strings.Cut(problem.Field, ".")
	return field == "parent" && (problem.Status == http.StatusForbidden || problem.Status == http.StatusUnprocessableEntity)
}
