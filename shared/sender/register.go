package sender

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/useby/useby/shared/api"
)

const (
	// References beyond useby's limits are dropped. They are used only for look-up, so they
	// should not make a registration fail.
	maxReferences, maxIDLength = 32, 512
	// maxTimeError is how far in the past a deadline can be before useby suspects a wrong time zone.
	maxTimeError = 5 * time.Minute
)

// RegistrationError reports a task that the agent started but useby may not have
// registered, so its deadline may not be enforced.
type RegistrationError struct {
	// Registration is safe to send again, however much later.
	Registration api.Registration
	// Err is the client's error.
	Err error
}

// Error names the task and the cause.
func (e *RegistrationError) Error() string {
	return fmt.Sprintf("task %.100q of agent %q may not be registered: %v", e.Registration.TaskID, e.Registration.Agent, e.Err)
}

// Unwrap returns Err.
func (e *RegistrationError) Unwrap() error { return e.Err }

// firstMessage is a message that may start a task.
type firstMessage struct {
	// request is the request as sent. The SDK sets its tenant after Before returns.
	request          *a2a.SendMessageRequest
	sentAt, usefulBy time.Time
	// registered is true once a reply has named the task and registration has begun.
	registered bool
}

// register waits for the registration. It continues in the background if the caller gives
// up, because that is when a task is most likely to be forgotten.
func (i *Interceptor) register(ctx context.Context, first *firstMessage, task a2a.TaskInfo, params a2aclient.ServiceParams) {
	registration, done := i.registration(first, task, params), make(chan struct{})
	i.background.run(func() {
		defer close(done)
		ctx := context.WithoutCancel(ctx)
		if err := i.send(ctx, &registration); err != nil {
			i.options.OnError(ctx, &RegistrationError{Registration: registration, Err: err})
		}
	})
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (i *Interceptor) registration(first *firstMessage, task a2a.TaskInfo, params a2aclient.ServiceParams) api.Registration {
	r := api.Registration{
		Agent: i.agent, TaskID: string(task.TaskID), ContextID: task.ContextID, Tenant: first.request.Tenant,
		Policy: i.options.Policy, Labels: maps.Clone(i.options.Labels), UsefulBy: first.usefulBy,
		// An agent may answer a resent message, or one with only a contextId, with an old task.
		Once: true,
		// A blocking call can outlast its deadline by any amount.
		AllowPast: first.usefulBy.IsZero() || first.sentAt.Sub(first.usefulBy) < maxTimeError,
	}
	// useby refuses a deadline that is not after the creation, to the millisecond.
	if first.usefulBy.IsZero() || first.usefulBy.Sub(first.sentAt) >= time.Millisecond {
		r.CreatedAt = first.sentAt
	}
	for _, id := range first.request.Message.ReferenceTasks {
		if id != "" && len(id) <= maxIDLength && len(r.ReferenceTaskIDs) < maxReferences {
			r.ReferenceTaskIDs = append(r.ReferenceTaskIDs, string(id))
		}
	}
	r.Headers = map[string]string{}
	for _, name := range i.options.TaskHeaders {
		for key, values := range params {
			if strings.EqualFold(key, name) && len(values) > 0 {
				r.Headers[name] = values[0]
			}
		}
	}
	return r
}

func (i *Interceptor) send(ctx context.Context, r *api.Registration) error {
	ctx, stop := context.WithTimeout(ctx, i.options.Timeout)
	defer stop()
	task, _, err := i.useby.Register(ctx, *r)
	// The policy may have been unavailable when the message was sent, or have changed since.
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Field == "usefulBy" {
		if info, fetchErr := i.fetchPolicy(ctx); fetchErr == nil && info.durable {
			i.options.OnError(ctx, fmt.Errorf("useby is not enforcing the deadline that task %.100q was sent with: %w", r.TaskID, err))
			r.UsefulBy = time.Time{}
			task, _, err = i.useby.Register(ctx, *r)
		}
	}
	if err == nil && task.Phase != api.PhaseClosed {
		i.relay.remember(a2a.TaskID(r.TaskID), task.ID)
	}
	return err
}
