package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"golang.org/x/net/http/httpguts"

	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/deadline"
)

// Session is room for one call at a time to one agent. It implements sweep.Session.
type Session struct {
	agent *agent
	pass  *pass
	// seen is the id of the task that the agent last described on this line.
	seen string
	// route is the one that the last call took, if it found one, and using is what
	// it takes to get calls through there.
	route *route
	using workarounds
}

// call is one A2A operation.
type call struct {
	ref  sweep.TaskRef
	kind callKind
	word wording
	// optional says that an agent need not have the call.
	optional bool
	// simpler is the workaround to try if the agent calls the request invalid.
	simpler workarounds
	// amend, if set, adds to the request what the SDK leaves out.
	amend func(r *route, req *request)
	// read takes in a successful reply.
	read func(format reply.Format, body []byte) *failure
}

type callKind int

const (
	look callKind = iota
	listing
	// change is a call that does something to a task.
	change
)

// Timeout implements sweep.Session.
func (l *Session) Timeout() time.Duration { return l.agent.Timeout }

// Tenant implements sweep.Session.
func (l *Session) Tenant() (tenant string, known bool) {
	if l.route == nil {
		return l.agent.Tenant, l.agent.Tenant != "" || l.agent.Endpoint != nil
	}
	return l.route.tenant, true
}

// Close implements sweep.Session.
func (l *Session) Close() { l.agent.gate.leave(l.pass) }

// GetTask implements sweep.Session.
func (l *Session) GetTask(ctx context.Context, ref sweep.TaskRef) (task.Snapshot, *task.Fault) {
	sight, failed := l.getTask(ctx, ref)
	return sight, failed.fault()
}

func (l *Session) getTask(ctx context.Context, ref sweep.TaskRef) (task.Snapshot, *failure) {
	var (
		sight  task.Snapshot
		length int
	)
	_, failed := l.do(ctx, call{
		ref: ref, kind: look,
		word: func(ctx context.Context, client a2aclient.Transport, with params) error {
			if with.using.has(newestMessage) {
				length = 1
			}
			_, err := client.GetTask(ctx, nil, &a2a.GetTaskRequest{ID: with.id, Tenant: with.tenant, HistoryLength: &length})
			return err
		},
		read: func(format reply.Format, body []byte) (failed *failure) {
			sight, failed = l.readTask(ref, format, body)
			// At some agents the newest message is the only sign of an answer, or of work.
			if failed == nil && length == 0 && sight.Digests[task.PartHistory] == "" && !sight.State.Terminal() && !l.agent.IgnoreChanges.Has(task.PartHistory) {
				return &failure{wantsHistory: true}
			}
			return failed
		},
	})
	return sight, failed
}

// CancelTask implements sweep.Session.
func (l *Session) CancelTask(ctx context.Context, ref sweep.TaskRef, why sweep.CancelReason) (task.Snapshot, *task.Fault) {
	// The SDK takes metadata only as nested maps.
	fields := map[string]any{"reason": why.Reason}
	if why.Clock != "" {
		fields["clock"] = string(why.Clock)
	}
	metadata := map[string]any{deadline.URI: fields}
	var sight task.Snapshot
	_, failed := l.do(ctx, call{
		ref: ref, kind: change,
		word: func(ctx context.Context, client a2aclient.Transport, with params) error {
			_, err := client.CancelTask(ctx, nil, &a2a.CancelTaskRequest{ID: with.id, Tenant: with.tenant, Metadata: metadata})
			return err
		},
		amend: func(r *route, req *request) {
			if r.binding == config.REST && r.version == config.Version10 {
				req.body, _ = json.Marshal(map[string]any{"metadata": metadata}) // It holds only text.
				req.header.Set("Content-Type", "application/json")
			}
		},
		read: func(format reply.Format, body []byte) (failed *failure) {
			sight, failed = l.readTask(ref, format, body)
			return failed
		},
	})
	return sight, failed.fault()
}

// readTask reads a reply that should be the task.
func (l *Session) readTask(ref sweep.TaskRef, format reply.Format, body []byte) (task.Snapshot, *failure) {
	got, ok := format.Task(body)
	switch {
	case !ok:
		return task.Snapshot{}, unreadable("holds no task in a state that useby knows")
	case got.ID != ref.TaskID:
		return task.Snapshot{}, unreadable("is about another task")
	}
	l.seen = got.ID
	return got.Without(l.agent.IgnoreChanges), nil
}

// do makes a call within the agent's timeout, and learns from how it went. It
// returns the route that it took, if it got that far.
func (l *Session) do(ctx context.Context, c call) (*route, *failure) {
	a := l.agent
	if fault := a.gate.held(); fault != nil {
		return nil, &failure{kind: fault.Kind, text: fault.Text, retryAfter: fault.NotBefore.Std()}
	}
	timed, stop := context.WithTimeout(ctx, a.Timeout)
	defer stop()
	r, failed := a.routes.get(timed)
	if failed == nil {
		if l.route != r {
			l.route, l.using = r, workarounds(r.learned.Load())
		}
		failed = l.tryWorkarounds(timed, c)
		r = r.speaking(l.using)
	}

	switch {
	case failed == nil:
	case ctx.Err() != nil:
		return r, &failure{kind: task.FaultUnreachable, text: "useby stopped waiting for the agent", inDoubt: r != nil}
	case failed.kind == task.FaultTimeout && c.kind == look:
		failed.about = c.ref.TaskID
	case failed.kind == task.FaultTimeout:
		// A healthy agent hangs a cancel that its executor ignores, and may be slow to list.
		failed.health = unclear
	case failed.moved:
		a.routes.doubt(l.route)
	}
	a.gate.report(l.pass, failed)
	return r, failed
}

// try makes a call once, on the line's route.
func (l *Session) try(ctx context.Context, c call, using workarounds) *failure {
	r, id := l.route.speaking(using), c.ref.TaskID
	if c.kind == change && r.idsInPaths() && pathLike(id) && l.seen != id {
		// However it is escaped, some servers read "a/b" as task "a".
		return unsendable("the agent could take this task's id for another's, and no look has shown that it does not")
	}
	req, failed := r.compose(ctx, id, cmp.Or(c.ref.Tenant, r.tenant), using, c.word)
	if failed != nil {
		return failed
	}
	req.repeatable = c.kind != change
	r.declare(req, l.extensions(using))
	if using.has(withContextID) && c.ref.ContextID != "" {
		r.addContextID(req, c.ref.ContextID)
	}
	if c.amend != nil {
		c.amend(r, req)
	}
	for name, value := range c.ref.Headers {
		// The configuration may have changed since the task was registered.
		if name = http.CanonicalHeaderKey(name); !slices.Contains(l.agent.TaskHeaders, name) || req.header[name] != nil {
			continue
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return unsendable("the task's value for " + name + " cannot go in a header")
		}
		req.header.Set(name, value)
	}
	return l.agent.exchange(ctx, req, func(body []byte) *failure { return c.read(req.format, body) })
}
