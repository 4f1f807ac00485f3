package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/shared/policy"
)

// Dropped reports whether useby stopped watching a task that may still be running.
// Registering such a task without Once starts a new record.
func (o Outcome) Dropped() bool {
	return o == OutcomeReleased || o == OutcomeLost || o == OutcomeAbandoned
}

// Conflict returns the 409 that r would have got without Once, or nil if there is none. t
// is the task that was returned for r, which may have another policy, deadline or parent
// than r asks for.
func (r Registration) Conflict(t Task) *Problem {
	conflict := func(field, has string) *Problem {
		advice := "renew or reapply it, or release it and register again"
		if field == "parent" {
			advice = "release it and register again"
		}
		return &Problem{Title: http.StatusText(http.StatusConflict), Status: http.StatusConflict, Field: field, Detail: fmt.Sprintf(
			"the task is already registered with %s; %s", has, advice)}
	}
	has := "no ttl"
	if !t.UsefulBy.IsZero() {
		has = fmt.Sprintf("a ttl of %s (useful by %s)", policy.Duration(t.UsefulBy.Sub(t.CreatedAt)), t.UsefulBy.Format(time.RFC3339))
	}
	// useby keeps times to the millisecond.
	differs := func(usefulBy time.Time) bool { return usefulBy.Sub(t.UsefulBy).Abs() >= time.Millisecond }
	switch {
	case r.Adopt, t.Adopted, t.Outcome.Dropped():
		return nil
	case r.Policy != "" && r.Policy != t.Policy && !t.firstReappliedFrom(r.Policy):
		return conflict("policy", fmt.Sprintf("policy %q", t.Policy))
	case r.TTL != 0 && differs(t.CreatedAt.Add(time.Duration(r.TTL))):
		return conflict("ttl", has)
	case !r.UsefulBy.IsZero() && differs(r.UsefulBy):
		return conflict("usefulBy", has)
	case r.Parent != nil && t.Parent == nil:
		return conflict("parent", "no parent")
	case r.Parent != nil && r.Parent.TaskID != t.Parent.TaskID:
		// The agents are not compared, because a registration may give a url for a name.
		return conflict("parent", "another parent")
	}
	return nil
}

// firstReappliedFrom reports whether t had this policy before any reapply. Only the
// event's reason records that. If the event is gone, Conflict reports a conflict.
func (t Task) firstReappliedFrom(name string) bool {
	i := slices.IndexFunc(t.History, func(e Event) bool { return e.Type == EventReapplied })
	return i >= 0 && strings.HasPrefix(t.History[i].Reason, "from "+name+"@")
}
