package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/useby/useby/shared/api"
)

const parentByName = "name the parent with --parent-agent and --parent-task-id"

// parentFlags adds the two ways to name a parent, which are those that name any task.
func (r *remote) parentFlags(cmd *cobra.Command, p *api.Parent) {
	r.idFlag(cmd, &p.ID, "parent", "useby's id for the task that delegated this one; if that one is stopped, this one follows", parentByName)
	textFlag(cmd, &p.Agent, "parent-agent", "AGENT", "the parent's agent, in place of --parent; the parent need not be registered yet", r.completeAgents())
	textFlag(cmd, &p.TaskID, "parent-task-id", "ID", "that agent's id for the parent", cobra.NoFileCompletions)
	textFlag(cmd, &p.Tenant, "parent-tenant", "TENANT", "the parent's A2A tenant (default: its agent's)", cobra.NoFileCompletions)
}

// resolveParent checks what parentFlags set, if anything, and turns useby's id into the names that
// a registration needs. It guesses no part, because a wrong parent can cancel the task.
func (r *remote) resolveParent(ctx context.Context, p *api.Parent) error {
	switch {
	case p == nil, p.ID == "" && p.Agent != "" && p.TaskID != "":
		return nil
	case p.ID == "":
		return usageErrorf("%s, or give useby's id for it with --parent", parentByName)
	case *p != api.Parent{ID: p.ID}:
		return usageErrorf("give either --parent, or --parent-agent with --parent-task-id, not both")
	}
	t, err := r.api.Task(ctx, p.ID)
	if isNotFound(err) {
		return fmt.Errorf("--parent: useby has no task %s; if it is not registered yet, %s", p.ID, parentByName)
	} else if err != nil {
		return fmt.Errorf("looking up the parent: %w", err)
	}
	p.Agent, p.TaskID, p.Tenant = t.Agent, t.TaskID, t.Tenant
	return nil
}

// explainUnknownParent replaces an older server's guess that "parent" is a misspelling of "agent".
func explainUnknownParent(err error) error {
	if p, ok := errors.AsType[*api.Problem](err); ok && strings.HasSuffix(p.Field, "parent") && strings.Contains(p.Detail, "unknown field") {
		return errors.New("the server does not know parents, because it is older than this command; upgrade it, or leave the parent out")
	}
	return err
}
