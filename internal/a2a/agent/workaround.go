package agent

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

// workarounds is a set of ways to reword a call that an agent rejects, though it is
// well formed.
type workarounds uint32

const (
	otherVersion workarounds = 1 << iota
	requiredExtensions
	withContextID
	unfilteredList
	tokenOnlyPush
	// newestMessage asks for a history of one message. Most agents need that, but
	// fasta2a cuts its stored history to the length asked for. It takes zero to mean
	// all of it, so useby asks for zero until an agent takes it at its word.
	newestMessage
)

func (w workarounds) has(one workarounds) bool { return w&one != 0 }

// explain says what each of the workarounds does on a route, bar the one that is usual.
func (w workarounds) explain(r *route) (texts []string) {
	for i, text := range []string{
		"the endpoint rejects A2A " + r.version + ", so useby speaks " + r.speaking(otherVersion).version,
		`the agent insists on the extensions that its card requires, so useby declares them beside those in "extensions"`,
		"the agent insists on a contextId, so useby sends the task's; register each task with its contextId",
		"the agent rejects a ListTasks that filters by state, so useby lists every task and filters them itself",
		"the agent rejects a push configuration with authentication, so useby sends only the token",
	} {
		if w.has(1 << i) {
			texts = append(texts, text)
		}
	}
	return texts
}

// speaking returns the route with the version that the workarounds call for.
func (r *route) speaking(w workarounds) *route {
	if !w.has(otherVersion) {
		return r
	}
	other := *r
	if other.version = config.Version10; r.version == config.Version10 {
		other.version = config.Version03
	}
	return &other
}

// tryWorkarounds makes a call, and rewords it for each rejection that has a known
// alternative. The route remembers what worked, for later calls to start from.
func (l *Session) tryWorkarounds(ctx context.Context, c call) *failure {
	if c.ref.Tenant != "" && l.route.version == config.Version10 {
		l.using &^= otherVersion
	}
	using := l.using
	first := l.try(ctx, c, using)
	failed := first
	for next := l.alternative(c, first, using); next != 0; next = l.alternative(c, failed, using) &^ (using ^ l.using) {
		// Toggling lets an agent that has been upgraded get its own version back.
		using ^= next
		failed = l.try(ctx, c, using)
	}
	switch {
	case using == l.using:
	case failed == nil || failed.answer == reply.TaskNotCancelable:
		l.using = using
		l.route.learned.Store(uint32(using))
	case failed.answer == reply.TaskNotFound:
		// The call was understood, but perhaps by the wrong server, so no other line follows it.
		l.using = using
	case first.wantsHistory:
		if failed.kind == task.FaultErrorReply {
			failed.text += " when asked for the newest message; if that is no sign of life, set ignoreChanges: [history]"
		}
	case !failed.inDoubt && failed.kind != task.FaultTimeout && failed.retryAfter.IsZero():
		return first
	}
	return failed
}

// alternative returns the workaround to toggle after a failure, if there is one.
func (l *Session) alternative(c call, failed *failure, using workarounds) workarounds {
	if failed == nil {
		return 0
	}
	r := l.route
	invalid := failed.answer == reply.InvalidParams || failed.answer == reply.InvalidRequest ||
		failed.answer == "" && (failed.status == http.StatusBadRequest || failed.status == http.StatusUnprocessableEntity)
	switch {
	case failed.wantsHistory:
		return newestMessage
	case failed.answer == reply.ExtensionSupportRequired:
		if slices.Equal(l.extensions(using), l.extensions(using|requiredExtensions)) {
			return 0
		}
		return requiredExtensions
	case failed.answer == reply.ContextIDRequired && c.ref.ContextID != "":
		return withContextID &^ using
	case invalid && c.simpler != 0:
		return c.simpler &^ using
	case r.pinned || c.optional || l.seen != "":
		// A missing method says nothing of the version if another call has worked, or
		// if the agent need not have it.
		return 0
	case r.speaking(using).version == config.Version10 && cmp.Or(c.ref.Tenant, r.tenant) != "":
		// A2A 0.3 has no tenants, so the call could reach another tenant's task.
		return 0
	case failed.answer == reply.MethodNotFound, failed.answer == reply.VersionNotSupported,
		r.binding == config.REST && failed.answer == "" && failed.status == http.StatusNotFound:
		return otherVersion
	}
	return 0
}

// extensions returns the URIs to declare on a call.
func (l *Session) extensions(using workarounds) []string {
	uris := l.agent.Extensions
	if card := l.route.card; card != nil && (uris == nil || using.has(requiredExtensions)) {
		uris = slices.Concat(uris, slices.DeleteFunc(slices.Clone(card.RequiredExtensions), func(uri string) bool { return slices.Contains(uris, uri) }))
	}
	return uris
}
