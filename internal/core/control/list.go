package control

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/shared/api"
)

// MaxLimit is the most tasks on a page, and the most that are read to fill one.
const MaxLimit = 1000

// maxPageBytes keeps a page within Lambda's 6 MB reply, in which it is quoted once more.
const maxPageBytes = 2 << 20

// List returns a page of the tasks that match. Each page does bounded work, so
// one can be empty and still have a next.
func (c *Control) List(ctx context.Context, filter api.Filter, limit int, cursor string) (api.TaskList, error) {
	list := api.TaskList{Tasks: []api.Task{}}
	after, err := decodeCursor(cursor)
	if err := cmp.Or(err, checkFilter(filter)); err != nil {
		return list, err
	}
	now := c.now()
	wanted := func(r *task.Record) bool { return c.canSee(r) && matches(r, filter, now) }
	// An agent that has left the configuration can still have tasks.
	if agent, err := c.findAgent(filter.Agent); err == nil {
		filter.Agent = agent.Name
	}

	// Agent and task id give the task's key, so it need not wait for the scan to reach it.
	var direct string
	if filter.Agent != "" && filter.TaskID != "" {
		direct = task.ID(filter.Agent, cmp.Or(filter.Tenant, c.config.Agents[filter.Agent].Tenant), filter.TaskID)
	}
	if direct != "" && cursor == "" {
		r, err := c.tasks.Get(ctx, direct)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return list, err
		}
		if r != nil && wanted(r) {
			list.Tasks = append(list.Tasks, taskview.Of(r))
		}
		if filter.Tenant != "" {
			return list, nil
		}
	}

	page, err := c.tasks.Scan(ctx, scopeOf(filter, now), after, scanLimit(filter, limit))
	if err != nil {
		return list, err
	}
	for _, err := range page.Unreadable {
		c.log.ErrorContext(ctx, "a task is left out of a list", "error", err)
	}
	size := 0
	for _, r := range page.Records {
		if r.ID != direct && wanted(r) {
			if len(list.Tasks) == limit || size > maxPageBytes {
				list.NextCursor = encodeCursor(after)
				return list, nil
			}
			view := taskview.Of(r)
			sent, err := json.Marshal(view)
			if err != nil {
				return list, err
			}
			list.Tasks, size = append(list.Tasks, view), size+len(sent)
		}
		after = page.After(r)
	}
	if page.Next != "" {
		list.NextCursor = encodeCursor(page.Next)
	}
	return list, nil
}

// Find returns a task by its agent's id for it. Unlike List it never scans, so it does not
// look under other tenants.
func (c *Control) Find(ctx context.Context, key api.TaskKey) (api.Task, error) {
	agent, err := c.findAgent(key.Agent)
	if err != nil {
		return api.Task{}, err
	}
	if key.TaskID == "" {
		return api.Task{}, &task.Invalid{Field: "taskId", Text: "is required; give the id that the agent returned"}
	}
	return c.Get(ctx, task.ID(agent.Name, cmp.Or(key.Tenant, agent.Tenant), key.TaskID))
}

const (
	cursorPrefix = "after:"
	maxCursor    = 512
)

func encodeCursor(after string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(cursorPrefix + after))
}

func decodeCursor(cursor string) (after string, err error) {
	if cursor == "" {
		return "", nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	after, marked := strings.CutPrefix(string(raw), cursorPrefix)
	if err != nil || !marked || len(cursor) > maxCursor || !utf8.ValidString(after) {
		return "", &task.Invalid{Field: "cursor", Text: "is not a nextCursor from an earlier page"}
	}
	return after, nil
}
