package control

import (
	"context"
	"errors"
	"fmt"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

// ErrBadToken is a push without its task's token. It does not say whether the task exists.
var ErrBadToken = errors.New("the push does not carry this task's token")

// Relay records a caller's report of a stream event for the task with this A2A id.
// The event counts as progress, and brings the next look forward.
func (c *Control) Relay(ctx context.Context, id, taskID string) error {
	return c.lookSoon(ctx, id, func(r *task.Record) error {
		if r.TaskID != taskID {
			return &task.Invalid{Field: "taskId", Text: fmt.Sprintf("the event is about %.100q, and this is task %.100q", taskID, r.TaskID)}
		}
		return nil
	})
}

// TakesPushes reports whether any agent is asked for push notifications.
func (c *Control) TakesPushes() bool { return c.config.Pushes() }

// Push takes an agent's push notification, and brings the next look forward.
func (c *Control) Push(ctx context.Context, id, token string) error {
	if token == "" {
		return ErrBadToken
	}
	err := c.As("push").lookSoon(ctx, id, func(r *task.Record) error {
		if !r.AcceptsPush(token) {
			return ErrBadToken
		}
		return nil
	})
	_, unknown := errors.AsType[*NotFound](err)
	if unknown || errors.Is(err, ErrBadToken) {
		return ErrBadToken
	}
	// An agent can be set to fail its task when a push fails, which is far worse than
	// a look that comes at its usual time.
	if err != nil {
		c.log.ErrorContext(ctx, "a push was dropped", "id", id, "error", err)
	}
	return nil
}

func (c *Control) lookSoon(ctx context.Context, id string, check func(*task.Record) error) error {
	return store.Retry(func() error {
		r, err := c.load(ctx, id)
		if err != nil {
			return err
		}
		if err := check(r); err != nil || !r.LookSoon(c.now()) {
			return err
		}
		return c.tasks.Save(ctx, r)
	})
}
