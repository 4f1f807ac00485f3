package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// maxConcurrentWrites is how many of a batch's registrations are written at once.
const maxConcurrentWrites = 25

// Registered is the result of one registration.
type Registered struct {
	Task api.Task
	// Created is false for a repeat, which changes nothing.
	Created bool
	Err     error
}

// Register starts watching a task, without calling its agent.
func (c *Control) Register(ctx context.Context, reg api.Registration) (result Registered) {
	if err := task.Check(reg); err != nil {
		return Registered{Err: err}
	}
	agent, err := c.usableAgent(reg.Agent)
	if err != nil {
		return Registered{Err: err}
	}
	// Naming the agent's own tenant must not make a second record for one task.
	reg.Agent, reg.Tenant = agent.Name, cmp.Or(reg.Tenant, agent.Tenant)
	if reg.Headers, err = allowedHeaders(agent, reg.Headers); err != nil {
		return Registered{Err: err}
	}

	if reg.Parent, err = c.resolveParent(reg.Parent); err != nil {
		return Registered{Err: err}
	}

	// Most registrations are the task's first, so a write is tried before any read. Adoption
	// offers the same tasks again and again, and a write that fails costs more than a read.
	if r, err := c.newRecord(agent, reg); err == nil && !reg.Adopt {
		if result = c.saveRegistered(ctx, r); !errors.Is(result.Err, store.ErrConflict) {
			return result
		}
	}
	err = store.Retry(func() error {
		result = c.registerAgain(ctx, agent, reg)
		return result.Err
	})
	result.Err = err
	return result
}

// registerAgain registers a task that may have a record already.
func (c *Control) registerAgain(ctx context.Context, agent config.Agent, reg api.Registration) Registered {
	old, err := c.tasks.Get(ctx, task.ID(reg.Agent, reg.Tenant, reg.TaskID))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Registered{Err: err}
	}
	action := actionFor(old, reg)
	if !mayGiveParent(action, old, reg) {
		reg.Parent = nil
	}
	// A repeat does not depend on this record, so that it still succeeds when its deadline
	// has passed or its policy has been removed.
	r, invalid := c.newRecord(agent, reg)
	switch {
	case action == keep && reg.Adopt && old.ExtendRetention(c.now()):
		return Registered{Task: taskview.Of(old), Err: c.tasks.Save(ctx, old)}
	case action == keep && invalid == nil && old.Link(r):
		linked := c.saveRegistered(ctx, old)
		linked.Created = false
		return linked
	case action == keep:
		return Registered{Task: taskview.Of(old)}
	case action == checkRepeat:
		return Registered{Task: taskview.Of(old), Err: old.CheckRepeat(reg)}
	case invalid != nil:
		return Registered{Err: invalid}
	case action == takeOver:
		if err := old.TakeOver(r); err != nil {
			return Registered{Err: err}
		}
		r = old
	case action == replace:
		r.Replace(old)
	}
	return c.saveRegistered(ctx, r)
}

func (c *Control) saveRegistered(ctx context.Context, r *task.Record) Registered {
	// A parent that was stopped already will not look for this child.
	c.tasks.CheckParent(ctx, r)
	return Registered{Task: taskview.Of(r), Created: true, Err: c.tasks.Save(ctx, r)}
}

func (c *Control) newRecord(agent config.Agent, reg api.Registration) (*task.Record, error) {
	reg.Policy = cmp.Or(reg.Policy, agent.Policy)
	p, err := c.policyFor(agent.Name, reg.Policy)
	if err != nil {
		return nil, err
	}
	r, err := task.New(reg, p, c.caller, newNonce(), c.clock.Now())
	if err == nil {
		r.Restricted = len(agent.Callers) > 0
	}
	return r, err
}

// RegisterAll registers several tasks, each of which succeeds or fails alone.
func (c *Control) RegisterAll(ctx context.Context, regs []api.Registration) []Registered {
	// Registrations that may be of one task keep their order, so that the first wins.
	sameTask := map[string][]int{}
	for i, reg := range regs {
		sameTask[reg.TaskID] = append(sameTask[reg.TaskID], i)
	}
	results := make([]Registered, len(regs))
	var group errgroup.Group
	group.SetLimit(maxConcurrentWrites)
	for _, indexes := range sameTask {
		group.Go(func() error {
			for _, i := range indexes {
				results[i] = c.Register(ctx, regs[i])
			}
			return nil
		})
	}
	_ = group.Wait() // Each error is in its result.
	return results
}

func allowedHeaders(agent config.Agent, given map[string]string) (map[string]string, error) {
	allowed := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		canonical := textproto.CanonicalMIMEHeaderKey(name)
		if !slices.Contains(agent.TaskHeaders, canonical) {
			return nil, &task.Invalid{Field: "headers", Text: fmt.Sprintf(
				"%.100q is not among the taskHeaders of agent %q; %s", name, agent.Name, humanize.Hint(name, agent.TaskHeaders))}
		}
		if _, repeated := allowed[canonical]; repeated {
			return nil, &task.Invalid{Field: "headers", Text: fmt.Sprintf("%q is given twice", canonical)}
		}
		allowed[canonical] = given[name]
	}
	return allowed, nil
}
