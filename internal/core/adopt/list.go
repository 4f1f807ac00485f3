package adopt

import (
	"context"
	"errors"
	"fmt"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// maxPages ends a pass over a list that would not end by itself.
const maxPages = 50_000

// What can keep an agent's tasks from being adopted, each with its remedy.
var (
	ErrNoListTasks  = errors.New("the agent has no ListTasks; give the tasks' ids to useby adopt with --ids, or have senders register them")
	ErrNothingShown = errors.New("the agent shows this credential no tasks at all; if it has some, it shows each only to its sender, and useby needs a credential that can see them")
	// A sender who names the card's tenant would get a second record for the same
	// task, and releasing that would not stop the adopted one's clocks.
	ErrTenant = errors.New(`the agent's card names a tenant; set the same "tenant" on the agent in useby.yaml`)
)

// Lister lists an agent's tasks, as an agent.Pool does.
type Lister interface {
	ListTasks(ctx context.Context, agent string, state api.State, pageToken string) (Page, error)
}

// Page is some of an agent's tasks. It may be empty even if more follow.
type Page struct {
	Tasks []Listed
	// Unreadable counts the entries that had no id or no known state.
	Unreadable int
	// Next is the token of the next page, or empty after the last.
	Next string
}

// Listed is a task that an agent listed.
type Listed struct {
	TaskID string
	// Tenant is the one that the list was asked for: the configured one, or else the card's.
	Tenant string
	// Snapshot's digests cannot be compared with a look's, since a list leaves parts out.
	task.Snapshot
}

// OpenStates returns the states that a pass lists. Listing by state spares it an
// agent's finished tasks, which may be millions.
func OpenStates() []api.State {
	return []api.State{api.StateSubmitted, api.StateWorking, api.StateInputRequired, api.StateAuthRequired}
}

// Next returns the next page of an agent's open tasks, and moves the pass on. The
// pass is over when it has no states left, or after an error, which is fit to show.
func Next(ctx context.Context, lister Lister, settings config.Agent, pass *control.Pass) ([]Listed, error) {
	if pass.Pages++; pass.Pages > maxPages {
		return nil, fmt.Errorf("the agent's list did not end within %d pages", maxPages)
	}
	page, err := lister.ListTasks(ctx, settings.Name, pass.States[0], pass.Token)
	if errors.Is(err, ErrNoListTasks) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("ListTasks failed: %w", err)
	}
	if len(page.Tasks) > 0 && page.Tasks[0].Tenant != settings.Tenant {
		return nil, ErrTenant
	}
	pass.Open += len(page.Tasks)
	pass.Skipped += page.Unreadable
	if pass.Token = page.Next; page.Next == "" {
		pass.States = pass.States[1:]
	}

	if len(pass.States) == 0 && pass.Open == 0 {
		// Having nothing open is usual. Having nothing at all suggests the wrong credential.
		all, err := lister.ListTasks(ctx, settings.Name, "", "")
		if err == nil && len(all.Tasks)+all.Unreadable == 0 && all.Next == "" {
			return nil, ErrNothingShown
		}
	}
	return page.Tasks, nil
}
