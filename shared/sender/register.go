package sender

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/useby/useby/shared/api"
)

// Ids beyond useby's limits are dropped. They are used only for look-up, so they should not
// make a registration fail.
const maxReferences, maxIDLength = 32, 512

func fits(id string) bool { return id != "" && len(id) <= maxIDLength && utf8.ValidString(id) }

// RegistrationError reports a task that the agent started but useby may not have
// registered, so its deadline may not be enforced.
type RegistrationError struct {
	// Registration is safe to send again, however much later.
	Registration api.Registration
	// Err is the client's error.
	Err error
	// Retrying is true if a [Transport] keeps trying. It reports the task again if it gives up.
	Retrying bool
}

// Error names the task and the cause.
func (e *RegistrationError) Error() string {
	text := fmt.Sprintf("task %.100q of agent %q may not be registered: %v", e.Registration.TaskID, e.Registration.Agent, e.Err)
	if e.Retrying {
		text += "; retrying"
	}
	return text
}

// Unwrap returns Err.
func (e *RegistrationError) Unwrap() error { return e.Err }

// newTask is what a call and its first reply say of the task that it started.
type newTask struct {
	times
	id, contextID, tenant string
	parent                *api.Parent
	references            []string
	headers               map[string]string
}

func (c *core) registration(t newTask) api.Registration {
	r := api.Registration{
		Agent: c.agent, TaskID: t.id, Tenant: t.tenant, Parent: t.parent, Headers: t.headers,
		Policy: c.options.Policy, Labels: maps.Clone(c.options.Labels), UsefulBy: t.usefulBy, Stamp: t.stamp,
		// An agent may answer a resent message, or one with only a contextId, with an old task.
		Once: true,
		// A blocking call or an outage can outlast a deadline by any amount.
		AllowPast: t.usefulBy.IsZero() || t.sentAt.Sub(t.usefulBy) < maxTimeError,
	}
	// useby refuses a deadline that is not after the creation, to the millisecond.
	if t.usefulBy.IsZero() || t.usefulBy.Sub(t.sentAt) >= time.Millisecond {
		r.CreatedAt = t.sentAt
	}
	if fits(t.contextID) {
		r.ContextID = t.contextID
	}
	for _, id := range t.references {
		if fits(id) && len(r.ReferenceTaskIDs) < maxReferences {
			r.ReferenceTaskIDs = append(r.ReferenceTaskIDs, id)
		}
	}
	return r
}

// register sends a registration, and removes from it any part that useby refuses and the task
// can do without.
func (c *core) register(ctx context.Context, r *api.Registration) (api.Task, error) {
	ctx, stop := context.WithTimeout(ctx, c.options.Timeout)
	defer stop()
	if err := c.dropLongerStamp(ctx, r); err != nil {
		return api.Task{}, err
	}
	for {
		task, _, err := c.useby.Register(ctx, *r)
		switch problem, refused := errors.AsType[*api.Problem](err); {
		case refused && problem.Field == "usefulBy" && r.AllowPast && !r.UsefulBy.IsZero():
			// A deadline that may be in the past is refused only by a durable policy. The policy may
			// have been unavailable when the message was sent, or have changed since.
			c.options.OnError(ctx, fmt.Errorf("useby is not enforcing the deadline that task %.100q was sent with: %w", r.TaskID, err))
			r.UsefulBy = time.Time{}
		case refused && refusesParent(problem) && r.Parent != nil:
			c.options.OnError(ctx, fmt.Errorf("useby refused the parent of task %.100q, which will not stop with it: %w", r.TaskID, err))
			r.Parent = nil
		case err == nil && r.Parent != nil && !hasParent(task, *r.Parent):
			c.options.OnError(ctx, fmt.Errorf("useby already had task %.100q and did not give it this parent, so it will not stop with it", r.TaskID))
			return task, nil
		default:
			return task, err
		}
	}
}

// dropLongerStamp keeps someone else's stamp from replacing a shorter ttl in the policy.
func (c *core) dropLongerStamp(ctx context.Context, r *api.Registration) (err error) {
	if !c.options.StampsOnlyShorten || c.options.TTL != 0 || r.UsefulBy.IsZero() || r.CreatedAt.IsZero() {
		return nil
	}
	s := c.currentSettings(ctx)
	if !s.current {
		s, err = c.fetchSettings(ctx)
	}
	if s.TTL != 0 && r.UsefulBy.Sub(r.CreatedAt) > time.Duration(s.TTL) {
		r.UsefulBy = time.Time{}
	}
	return err
}
