package task

import "github.com/useby/useby/shared/api"

// DuplicateID returns the id that this task would have if it were registered the other
// way: with the tenant that its agent takes by default, or without it. Registration
// cannot tell the two apart, since it never waits for the agent's card. The id is
// empty if there is no other way.
func (r *Record) DuplicateID(defaultTenant string) string {
	if defaultTenant == "" {
		return ""
	}
	switch r.Tenant {
	case "":
		return ID(r.Agent, defaultTenant, r.TaskID)
	case defaultTenant:
		return ID(r.Agent, "", r.TaskID)
	}
	return ""
}

// DefersTo reports whether the task's duplicate may hold a promise that this record
// lacks: a renewal, a longer limit or a release.
func (r *Record) DefersTo(duplicate *Record) bool {
	return duplicate.Open() || duplicate.End.Outcome == api.OutcomeReleased && duplicate.End.At > r.RegisteredAt
}
