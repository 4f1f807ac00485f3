// Package control carries out what callers ask for: registering, finding and
// changing tasks, and pausing agents. It knows nothing of HTTP.
package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/shared/api"
)

// Control serves callers. Its errors are a *task.Invalid, a *task.Conflict, a
// *NotFound or a *Forbidden where the request is at fault, and otherwise the store's.
type Control struct {
	config  *config.Config
	tasks   *store.Tasks
	clock   wallclock.Clock
	log     *slog.Logger
	caller  string
	trusted bool
}

// New returns a Control for the configuration in force. It acts for nobody in
// particular, and so reaches only agents that name no callers; see For and As.
func New(cfg *config.Config, tasks *store.Tasks, clock wallclock.Clock, log *slog.Logger) *Control {
	return &Control{config: cfg, tasks: tasks, clock: clock, log: log}
}

func (c *Control) now() task.Time { return task.At(c.clock.Now()) }

// NotFound is a request about a task or an agent that does not exist.
type NotFound struct{ Text string }

func (e *NotFound) Error() string { return e.Text }

// newNonce returns 80 random bits, which keep event ids apart across all tasks.
func newNonce() string { return strings.ToLower(rand.Text()[:16]) }

// Get returns a task.
func (c *Control) Get(ctx context.Context, id string) (api.Task, error) {
	r, err := c.load(ctx, id)
	if err != nil {
		return api.Task{}, err
	}
	return taskview.Of(r), nil
}

func (c *Control) load(ctx context.Context, id string) (*task.Record, error) {
	if !task.IsID(id) {
		return nil, &NotFound{"no such task: that is not one of useby's ids; to find a task by its A2A id, list with agent and taskId"}
	}
	r, err := c.tasks.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !c.canSee(r) {
		return nil, &NotFound{fmt.Sprintf("no task has the id %s; a closed one is kept only for its policy's retention", id)}
	}
	return r, err
}

// Renew keeps every clock from taking a step for a while.
func (c *Control) Renew(ctx context.Context, id string, renewal api.Renewal) (api.Task, error) {
	return c.change(ctx, id, renewal.Reason, func(r *task.Record, q task.Request) error {
		return r.Renew(q, task.DurationOf(renewal.For))
	})
}

// Cancel has the sweeper cancel a task, whatever its policy.
func (c *Control) Cancel(ctx context.Context, id, reason string) (api.Task, error) {
	return c.change(ctx, id, reason, (*task.Record).RequestCancel)
}

// Release stops tracking a task and leaves it alone.
func (c *Control) Release(ctx context.Context, id, reason string) (api.Task, error) {
	return c.change(ctx, id, reason, func(r *task.Record, q task.Request) error {
		r.Release(q)
		if c.config.Agents[r.Agent].AdoptEvery != 0 {
			r.ExtendRetention(q.At)
		}
		return nil
	})
}

// Reapply moves an open task to a policy as it now stands.
func (c *Control) Reapply(ctx context.Context, id string, to api.Reapplication) (api.Task, error) {
	return c.change(ctx, id, to.Reason, func(r *task.Record, q task.Request) error {
		return c.reapply(r, q, cmp.Or(to.Policy, r.Policy.Name))
	})
}

func (c *Control) reapply(r *task.Record, q task.Request, name string) error {
	p, err := c.policyFor(r.Agent, name)
	if err != nil {
		return err
	}
	return r.Reapply(q, name, p)
}

// change applies a rule to the latest copy of a task. If a sweeper's write gets in
// first, the rule is applied again, and may then refuse.
func (c *Control) change(ctx context.Context, id, reason string, rule func(*task.Record, task.Request) error) (view api.Task, err error) {
	if err := task.CheckReason(reason); err != nil {
		return view, err
	}
	err = store.Retry(func() error {
		r, err := c.load(ctx, id)
		if err != nil {
			return err
		}
		if err := rule(r, task.Request{Caller: c.caller, Reason: reason, At: c.now()}); err != nil {
			return err
		}
		view = taskview.Of(r)
		if !store.HasNewEvents(r) {
			return nil
		}
		return c.tasks.Save(ctx, r)
	})
	return view, err
}
