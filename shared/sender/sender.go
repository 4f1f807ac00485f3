// Package sender gives the tasks that an a2a-go client starts a use-by time: it tells
// the agent, and has useby enforce it.
package sender

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/internal/limit"
)

const defaultTimeout = 5 * time.Second

// Options adjusts an [Interceptor]. With the zero value, the agent's policy decides.
type Options struct {
	// TTL is how long each result is useful, from when its message is sent. It overrides the
	// policy's ttl, and a message's own stamp overrides both.
	TTL time.Duration
	// Policy names the tasks' policy, in place of the agent's.
	Policy string
	// Labels go on each task.
	Labels map[string]string
	// TaskHeaders names the service parameters that route a call to its task. useby
	// stores each task's, and sends them with its own calls.
	TaskHeaders []string
	// Timeout bounds each wait for useby. It is five seconds unless it is positive.
	Timeout time.Duration
	// OnError receives every error related to useby, perhaps on another goroutine. A
	// [*RegistrationError] is the one to act on. The default logs a warning to
	// [slog.Default].
	OnError func(context.Context, error)
}

// Interceptor is an [a2aclient.CallInterceptor] for the clients of one agent. It is
// safe for concurrent use, and no failure of useby's fails a call.
//
// It stamps each message that starts a task, unless useby would not itself cancel the
// task at that time, and registers the task before the caller sees it. Follow-up
// messages go as they are. Stream events are relayed in the background.
type Interceptor struct {
	useby   *client.Client
	agent   string
	options Options

	policies   policyCache
	relay      relay
	background background
}

var _ a2aclient.CallInterceptor = (*Interceptor)(nil)

// New returns an interceptor for the agent that useby knows by this name or url.
// With a nil client it only stamps messages.
func New(useby *client.Client, agent string, options Options) *Interceptor {
	if options.OnError == nil {
		options.OnError = func(ctx context.Context, err error) { slog.WarnContext(ctx, "useby sender", "error", err) }
	}
	options.Timeout = cmp.Or(max(options.Timeout, 0), defaultTimeout)
	options.Labels, options.TaskHeaders = maps.Clone(options.Labels), slices.Clone(options.TaskHeaders)
	i := &Interceptor{useby: useby, agent: agent, options: options}
	i.relay = relay{useby: useby, options: options, background: &i.background}
	return i
}

// callKey is the context key of the *firstMessage, if the call may start a task.
type callKey struct{ *Interceptor }

// Before implements [a2aclient.CallInterceptor]. It fails only if the TTL is too short to
// be meant.
func (i *Interceptor) Before(ctx context.Context, request *a2aclient.Request) (context.Context, any, error) {
	// Clear any value from an outer call. The context may be reused by another interceptor,
	// or by an agent in this process.
	ctx = context.WithValue(ctx, callKey{i}, nil)
	send, _ := request.Payload.(*a2a.SendMessageRequest)
	if send == nil || send.Message == nil || send.Message.TaskID != "" {
		return ctx, nil, nil
	}
	if err := limit.Check(i.options.TTL); err != nil {
		return ctx, nil, fmt.Errorf("useby sender: %w", err)
	}

	info := i.currentPolicy(ctx)
	if declared, _ := deadline.FromCard(request.Card); declared.Durable {
		info.durable = true
	}
	first := &firstMessage{request: new(*send), sentAt: time.Now().Add(info.clockLag)}
	var stamp time.Time
	first.usefulBy, stamp = i.deadlines(ctx, send.Message, info, first.sentAt)
	first.request.Message = deadline.Stamp(send.Message, stamp)
	if !stamp.IsZero() {
		request.ServiceParams.Append(a2a.SvcParamExtensions, deadline.URI)
	}
	request.Payload = first.request
	return context.WithValue(ctx, callKey{i}, first), nil, nil
}

// deadlines returns the time to register, which is zero if the policy is to decide,
// and the time to tell the agent, which is zero if it must not stop the task itself.
func (i *Interceptor) deadlines(ctx context.Context, message *a2a.Message, info policyInfo, now time.Time) (register, stamp time.Time) {
	inherited, _ := deadline.FromContext(ctx)
	own, err := deadline.Read(message.Metadata)
	if err != nil {
		i.options.OnError(ctx, fmt.Errorf("ignored a message's deadline: %w", err))
	}
	if own.Equal(inherited) {
		// The message is being forwarded, and its stamp is not this sender's choice.
		own = time.Time{}
	}
	if own.IsZero() && i.options.TTL != 0 {
		own = now.Add(i.options.TTL)
	}
	if info.durable {
		if !own.IsZero() {
			i.options.OnError(ctx, fmt.Errorf("ignored a deadline for agent %q, whose policy is durable", i.agent))
		}
		return time.Time{}, time.Time{}
	}

	register = limit.Earlier(own, inherited)
	stamp = register
	if ttl := now.Add(info.ttl); own.IsZero() && info.ttl != 0 && (inherited.IsZero() || ttl.Before(inherited)) {
		register, stamp = time.Time{}, ttl
	}
	// An agent whose policy is unknown may be durable, unless the sender gave it a deadline.
	if info.lenient || !info.known && own.IsZero() {
		stamp = time.Time{}
	}
	return register, stamp
}

// After implements [a2aclient.CallInterceptor]. It never fails.
func (i *Interceptor) After(ctx context.Context, response *a2aclient.Response) error {
	event, _ := response.Payload.(a2a.Event)
	// A bare message may name a task that the agent never stored.
	_, bare := event.(*a2a.Message)
	answered := response.Err == nil && event != nil
	if i.useby == nil || !answered || bare || event.TaskInfo().TaskID == "" {
		return nil
	}
	if first, ok := ctx.Value(callKey{i}).(*firstMessage); ok && !first.registered {
		first.registered = true
		i.register(ctx, first, event.TaskInfo(), response.ServiceParams)
	} else if slices.Contains([]string{"SendMessage", "SendStreamingMessage", "SubscribeToTask"}, response.Method) {
		i.relay.add(event.TaskInfo().TaskID)
	}
	return nil
}

// Flush waits for the work in the background, which otherwise ends by itself. Call it
// before the process exits or is frozen, since it includes the registration of any task
// whose caller's context ended first.
func (i *Interceptor) Flush(ctx context.Context) error {
	i.relay.skipWait()
	return i.background.wait(ctx)
}
