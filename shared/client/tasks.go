package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// pageSize is the API's maximum.
const pageSize = 1000

// Task returns the task with useby's id.
func (c *Client) Task(ctx context.Context, id string) (api.Task, error) {
	return c.onTask(ctx, id, &call{method: http.MethodGet})
}

// FindTask returns a task by its agent's id for it.
func (c *Client) FindTask(ctx context.Context, key api.TaskKey) (api.Task, error) {
	return c.sendForTask(ctx, &call{
		method: http.MethodGet, path: "/v1/tasks/find",
		query: query(map[string]string{"agent": key.Agent, "taskId": key.TaskID, "tenant": key.Tenant}),
	})
}

// Tree returns the tasks above and below the task with useby's id.
func (c *Client) Tree(ctx context.Context, id string) (api.Tree, error) {
	id, err := escapeSegment(id)
	if err != nil {
		return api.Tree{}, err
	}
	return send[api.Tree](ctx, c, &call{method: http.MethodGet, path: "/v1/tasks/" + id + "/tree"})
}

// Clocks returns the readings of a task's clocks, and the steps that they have yet to take.
func (c *Client) Clocks(ctx context.Context, id string, q api.ClocksQuery) (api.Clocks, error) {
	id, err := escapeSegment(id)
	if err != nil {
		return api.Clocks{}, err
	}
	return send[api.Clocks](ctx, c, &call{method: http.MethodGet, path: "/v1/tasks/" + id + "/clocks", query: query(map[string]string{"policy": q.Policy})})
}

// Tasks yields every task that matches, in no set order, fetching pages as it goes.
// An error is the last thing it yields.
func (c *Client) Tasks(ctx context.Context, filter api.Filter) iter.Seq2[api.Task, error] {
	return func(yield func(api.Task, error) bool) {
		for cursor := ""; ; {
			page, err := c.TaskPage(ctx, filter, pageSize, cursor)
			if err == nil && cursor != "" && page.NextCursor == cursor {
				err = fmt.Errorf("%s sent the same page twice; something before it may be dropping the query", c.base)
			}
			if err != nil {
				yield(api.Task{}, err)
				return
			}
			for _, task := range page.Tasks {
				if !yield(task, nil) {
					return
				}
			}
			if cursor = page.NextCursor; cursor == "" {
				return
			}
		}
	}
}

// TaskPage returns up to limit of the tasks that match, or the API's default if that is zero.
// cursor is empty for the first page. A page can be empty and still have a next.
func (c *Client) TaskPage(ctx context.Context, filter api.Filter, limit int, cursor string) (api.TaskList, error) {
	values := filterQuery(filter, map[string]string{"limit": unlessZero(limit), "cursor": cursor})
	return send[api.TaskList](ctx, c, &call{method: http.MethodGet, path: "/v1/tasks", query: values})
}

func filterQuery(f api.Filter, others map[string]string) url.Values {
	values := query(map[string]string{
		"agent": f.Agent, "taskId": f.TaskID, "tenant": f.Tenant, "contextId": f.ContextID, "policy": f.Policy,
		"phase": string(f.Phase), "state": string(f.State), "outcome": string(f.Outcome),
		"open": unlessZero(f.Open), "attention": unlessZero(f.Attention), "referenceTaskId": f.ReferenceTaskID,
		"cancelWithin": unlessZero(f.CancelWithin), "closedWithin": unlessZero(f.ClosedWithin), "parent": f.Parent,
	})
	maps.Copy(values, query(others))
	for _, pair := range f.Labels.Pairs() {
		values.Add("label", pair)
	}
	return values
}

func unlessZero[T bool | int | policy.Duration](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}

// query leaves out the parameters that are not set.
func query(parameters map[string]string) url.Values {
	values := url.Values{}
	for name, value := range parameters {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values
}

// Renew keeps every clock of a task from taking a step for a while.
func (c *Client) Renew(ctx context.Context, id string, renewal api.Renewal) (api.Task, error) {
	return c.onTask(ctx, id, &call{method: http.MethodPost, path: "/renew", body: renewal})
}

// Cancel has a task cancelled whatever its policy. It does not wait for the agent.
func (c *Client) Cancel(ctx context.Context, id string, why api.Why) (api.Task, error) {
	call := &call{method: http.MethodPost, path: "/cancel", body: why}
	task, err := c.onTask(ctx, id, call)
	if errors.Is(err, api.ErrConflict) && call.attempts > 1 {
		// What closed the task may be an earlier attempt whose reply was lost.
		if closed, err := c.Task(ctx, id); err == nil && closed.Outcome == api.OutcomeCanceled {
			return closed, nil
		}
	}
	return task, err
}

// Reapply moves an open task to a policy as it now stands.
func (c *Client) Reapply(ctx context.Context, id string, reapplication api.Reapplication) (api.Task, error) {
	return c.onTask(ctx, id, &call{method: http.MethodPost, path: "/reapply", body: reapplication})
}

// Release stops tracking a task, and leaves it alone. A closed task stays as it is.
func (c *Client) Release(ctx context.Context, id string, why api.Why) (api.Task, error) {
	// The reason goes in the query, since a gateway may drop the body of a DELETE.
	return c.onTask(ctx, id, &call{method: http.MethodDelete, query: query(map[string]string{"reason": why.Reason})})
}

// Relay passes on an A2A stream event of a task, as JSON in the form of A2A 1.0 or 0.3.
// useby reads only the task's id from it, restarts the idle clock and brings its next look forward.
func (c *Client) Relay(ctx context.Context, id string, event json.RawMessage) error {
	id, err := escapeSegment(id)
	if err == nil {
		_, err = send[struct{}](ctx, c, &call{method: http.MethodPost, path: "/v1/tasks/" + id + "/events", body: event})
	}
	return err
}

// onTask makes a call whose path is relative to a task's.
func (c *Client) onTask(ctx context.Context, id string, call *call) (api.Task, error) {
	id, err := escapeSegment(id)
	if err != nil {
		return api.Task{}, err
	}
	call.path = "/v1/tasks/" + id + call.path
	return c.sendForTask(ctx, call)
}

func (c *Client) sendForTask(ctx context.Context, call *call) (api.Task, error) {
	task, err := send[api.Task](ctx, c, call)
	if err == nil && task.Phase == "" {
		return api.Task{}, fmt.Errorf("the reply from %s is not a task; check the address", c.base)
	}
	return task, err
}
