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

// workarounds is a set of changes to try when an agent rejects a valid request.
type workarounds uint32

const (
	otherVersion workarounds = 1 << iota
	requiredExtensions
	withContextID
	unfilteredList
	tokenOnlyPush
	// newestMessage asks for a history of one message. Most agents need that, but fasta2a
	// truncates its stored history to the requested length, and treats zero as unlimited. So
	// useby asks for zero first, and for one only if the agent then returns no history.
	newestMessage
)

func (w workarounds) has(one workarounds) bool { return w&one != 0 }

// describe explains each workaround in the set, except newestMessage, which is normal.
func (w workarounds) describe(r *route) (texts []string) {
	for i, text := range []string{
		"the endpoint rejects A2A " + r.version + ", so useby speaks " + r.withVersion(otherVersion).version,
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

// withVersion returns the route with the version that the workarounds call for.
func (r *route) withVersion(w workarounds) *route {
	if !w.has(otherVersion) {
		return r
	}
	other := *r
	if other.version = config.Version10; r.version == config.Version10 {
		other.version = config.Version03
	}
	return &other
}

// tryWorkarounds makes a call, and retries after each rejection that has a known
// workaround. The route remembers what worked, and later calls start from that.
func (s *Session) tryWorkarounds(ctx context.Context, c call) *failure {
	if c.ref.Tenant != "" && s.route.version == config.Version10 {
		s.using &^= otherVersion
	}
	using := s.using
	first := s.attempt(ctx, c, using)
	failed := first
	for next := s.nextWorkaround(c, first, using); next != 0; next = s.nextWorkaround(c, failed, using) &^ (using ^ s.using) {
		// Toggling lets useby return to the card's version after an agent is upgraded.
		using ^= next
		failed = s.attempt(ctx, c, using)
	}
	if using == s.using {
		return failed
	}
	switch {
	case failed == nil || failed.code == reply.TaskNotCancelable:
		s.using = using
		s.route.workarounds.Store(uint32(using))
	case failed.code == reply.TaskNotFound:
		// The call was understood, but perhaps by the wrong server, so other sessions do not
		// use the workaround.
		s.using = using
	case first.needsHistory:
		if failed.kind == task.FaultErrorReply {
			failed.text += " when asked for the newest message; if that is no sign of life, set ignoreChanges: [history]"
		}
	case !failed.inDoubt && failed.kind != task.FaultTimeout && failed.retryAfter.IsZero():
		return first
	}
	return failed
}

// nextWorkaround returns the workaround to toggle after a failure, if there is one.
func (s *Session) nextWorkaround(c call, failed *failure, using workarounds) workarounds {
	if failed == nil {
		return 0
	}
	r := s.route
	invalid := failed.code == reply.InvalidParams || failed.code == reply.InvalidRequest ||
		failed.code == "" && (failed.status == http.StatusBadRequest || failed.status == http.StatusUnprocessableEntity)
	switch {
	case failed.needsHistory:
		return newestMessage
	case failed.code == reply.ExtensionSupportRequired:
		if slices.Equal(s.extensions(using), s.extensions(using|requiredExtensions)) {
			return 0
		}
		return requiredExtensions
	case failed.code == reply.ContextIDRequired && c.ref.ContextID != "":
		return withContextID &^ using
	case invalid && c.fallback != 0:
		return c.fallback &^ using
	case r.pinned || c.optional || s.lastTaskID != "":
		// A missing method does not indicate the wrong version if another call has worked, or
		// if the method is optional.
		return 0
	case r.withVersion(using).version == config.Version10 && cmp.Or(c.ref.Tenant, r.tenant) != "":
		// A2A 0.3 has no tenants, so the call could reach another tenant's task.
		return 0
	case failed.code == reply.MethodNotFound, failed.code == reply.VersionNotSupported,
		r.binding == config.REST && failed.code == "" && failed.status == http.StatusNotFound:
		return otherVersion
	}
	return 0
}

// extensions returns the URIs to declare on a call.
func (s *Session) extensions(using workarounds) []string {
	uris := s.agent.Extensions
	if card := s.route.card; card != nil && (uris == nil || using.has(requiredExtensions)) {
		uris = slices.Concat(uris, slices.DeleteFunc(slices.Clone(card.RequiredExtensions), func(uri string) bool { return slices.Contains(uris, uri) }))
	}
	return uris
}
