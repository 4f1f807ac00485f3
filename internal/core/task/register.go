package task

import (
	"cmp"
	"fmt"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// maxTimeError is how far off a time can be before it is refused as probably having the
// wrong zone or unit.
const maxTimeError = 5 * Minute

// New starts the record for a registration that has passed Check, and whose agents
// and policy are names. The nonce must be random and of letters and digits.
func New(reg api.Registration, p policy.Policy, caller, nonce string, now time.Time) (*Record, error) {
	r := &Record{
		ID:               ID(reg.Agent, reg.Tenant, reg.TaskID),
		Nonce:            nonce,
		Agent:            reg.Agent,
		TaskID:           reg.TaskID,
		Tenant:           reg.Tenant,
		ContextID:        reg.ContextID,
		ReferenceTaskIDs: reg.ReferenceTaskIDs,
		Labels:           reg.Labels,
		Headers:          reg.Headers,
		CreatedAt:        cmp.Or(atOrAfter(reg.CreatedAt), atOrAfter(now)),
		RegisteredAt:     At(now),
		Stamp:            atOrAfter(reg.Stamp),
		Adopted:          reg.Adopt,
		Parent:           parentOf(reg),
		Requested:        Requested{TTL: DurationOf(reg.TTL), UsefulBy: atOrAfter(reg.UsefulBy)},
	}
	r.setPolicy(reg.Policy, p)
	if err := r.checkDeadline(reg); err != nil {
		return nil, err
	}
	r.emit(Event{Type: api.EventRegistered, At: r.RegisteredAt, Caller: caller})
	r.planNextLook(r.RegisteredAt, nil)
	return r, nil
}

func (r *Record) checkDeadline(reg api.Registration) error {
	field := "createdAt"
	if r.Requested.UsefulBy != 0 {
		field = "usefulBy"
	} else if r.Requested.TTL != 0 {
		field = "ttl"
	}
	switch now := r.RegisteredAt; {
	case r.Policy.Durable && field != "createdAt":
		return invalid(field, "policy %q is durable, so no clock may cancel its tasks; leave %s out", r.Policy.Name, field)
	case r.CreatedAt.Sub(now) > maxTimeError:
		return invalid("createdAt", "%s is %s in the future; check its zone", r.CreatedAt, rounded(r.CreatedAt.Sub(now)))
	case !reg.CreatedAt.IsZero() && r.Requested.UsefulBy != 0 && r.Requested.UsefulBy <= r.CreatedAt:
		return invalid("usefulBy", "%s is not after createdAt, %s; check their zones", r.UsefulBy, r.CreatedAt)
	case r.UsefulBy != 0 && now.Sub(r.UsefulBy) > maxTimeError && !reg.AllowPast:
		return invalid(field, "the deadline, %s, passed %s ago; check the zone and the unit, or set allowPast to enforce it at once",
			r.UsefulBy, rounded(now.Sub(r.UsefulBy)))
	}
	return nil
}

// Dropped reports whether useby stopped watching a task that may still be running.
// Registering it again starts a new record.
func (r *Record) Dropped() bool { return r.End.Outcome.Dropped() }

// Replace makes r the next record of a task whose old one is Dropped.
func (r *Record) Replace(old *Record) {
	// The agent may still be pushing with the old record's token.
	r.Version, r.Push = old.Version, old.Push
	// It also still holds the stamp that it was sent.
	r.Stamp = cmp.Or(r.Stamp, old.Stamp)
}

// CheckRepeat returns nil if reg repeats the task's registration, and a Conflict if it
// asks for another policy, deadline or parent. A field that it leaves out is no conflict.
func (r *Record) CheckRepeat(reg api.Registration) error {
	conflict := func(field, has string) error {
		return &Conflict{Field: field, Text: fmt.Sprintf(
			"the task is already registered with %s; renew or reapply it, or release it and register again", has)}
	}
	has := "no ttl"
	if r.UsefulBy != 0 {
		has = fmt.Sprintf("a ttl of %s (useful by %s)", r.UsefulBy.Sub(r.CreatedAt), r.UsefulBy)
	}
	switch {
	case reg.Policy != "" && reg.Policy != r.Policy.Name && reg.Policy != r.Requested.Policy:
		return conflict("policy", fmt.Sprintf("policy %q", r.Policy.Name))
	case reg.TTL != 0 && r.CreatedAt.Add(DurationOf(reg.TTL)) != r.UsefulBy:
		return conflict("ttl", has)
	case !reg.UsefulBy.IsZero() && atOrAfter(reg.UsefulBy) != r.UsefulBy:
		return conflict("usefulBy", has)
	case reg.Parent != nil && parentOf(reg).ID() != r.Parent.ID():
		if has = "another parent"; r.Parent == nil {
			has = "no parent"
		}
		return &Conflict{Field: "parent", Text: fmt.Sprintf("the task is already registered with %s; release it and register again", has)}
	}
	return nil
}
