package task

import (
	"fmt"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// takeDueSteps takes the next step of every clock that has run out, unless that step is
// a cancel. It returns the clock whose cancel is most overdue, if any.
func (r *Record) takeDueSteps(look Look, duplicate string) (wantsCancel *Clock) {
	for i := range r.Policy.Clocks {
		c := &r.Policy.Clocks[i]
		if !r.expired(c, look) || !r.takeStep(c, look, duplicate) {
			continue
		}
		if wantsCancel == nil || r.deadline(c) < r.deadline(wantsCancel) {
			wantsCancel = c
		}
	}
	return wantsCancel
}

// takeStep moves an expired clock up its ladder, or reports that it has reached a cancel.
func (r *Record) takeStep(c *Clock, look Look, duplicate string) (wantsCancel bool) {
	now := look.At
	for c.NextStep().Action == policy.Renew && c.StepIndex+1 < len(c.Then) {
		if reason, earned := r.renewalEarned(c.NextStep().Grant, look); earned {
			r.Counts.Renewals++
			r.emit(Event{Type: api.EventRenewed, At: now, Clock: c.Name, Reason: reason})
			r.grant(c, now)
			c.Warned = 0
			return false
		}
		c.StepIndex, c.Until = c.StepIndex+1, c.threshold()
	}

	switch step := c.NextStep(); {
	case step.Action == policy.Escalate && c.StepIndex+1 < len(c.Then):
		cause := r.overrunReason(c)
		r.grant(c, now)
		r.warn(c, now, cause+"; "+r.warning(c, step.Grant))
	case step.Action == policy.Cancel && r.Policy.Shadow: // safeguard: shadow
		r.emit(Event{Type: api.EventWouldCancel, At: now, Clock: c.Name, Reason: r.overrunReason(c)})
		c.Stopped = true
	case step.Action == policy.Cancel && duplicate != "":
		r.escalate(now, troubleOverrun, c.Name, fmt.Sprintf(
			"%s, but it is also registered as %s, once with its tenant and once without, so this clock will not cancel it", r.overrunReason(c), duplicate))
		c.Stopped = true
	case step.Action == policy.Cancel && !r.Policy.Durable:
		return true
	default:
		// The ladder ends with an escalation. A cancel in a durable policy also ends here,
		// should one ever pass the configuration's checks.
		c.Stopped = true
		r.warn(c, now, r.overrunReason(c)+"; this clock will not cancel it")
	}
	return false
}

// warn escalates the step that a clock has just taken, unless the task's earlier policy gave
// the same warning.
func (r *Record) warn(c *Clock, now Time, reason string) {
	if !r.earlierWarningHolds(c) {
		r.escalate(now, troubleOverrun, c.Name, reason)
	}
	c.Warned = 0
}

// earlierWarningHolds reports whether a clock warned under the task's earlier policy, and its
// cancel is not new, sooner or called off since.
func (r *Record) earlierWarningHolds(c *Clock) bool {
	cancel := r.cancelTime(c)
	return c.Warned != 0 && cancel >= c.Warned && (cancel != never || c.Warned == never)
}

func (r *Record) renewalEarned(grant Duration, look Look) (reason string, earned bool) {
	if look.Fault != nil {
		// Only ttl and orphaned take a step after a failed look. In doubt, the task gets more time.
		return fmt.Sprintf("progress could not be checked; granted %s more", grant), true
	}
	return fmt.Sprintf("still making progress; granted %s more", grant), look.At.Sub(r.LastObserved.LastProgress) < grant
}

// grant moves a clock to its next step. The time granted runs from now and not
// from the limit, so that an outage of useby never shortens a warning period.
func (r *Record) grant(c *Clock, now Time) {
	start, _ := r.startOf(c.Name)
	c.StepIndex, c.Until = c.StepIndex+1, now.Sub(start)+c.NextStep().Grant
}

// overrunReason says, for people, what limit the task went past.
func (r *Record) overrunReason(c *Clock) string {
	switch c.Name {
	case policy.Submitted:
		return fmt.Sprintf("did not start within %s", c.Limit)
	case policy.Working:
		return fmt.Sprintf("worked for more than %s", c.Limit)
	case policy.InputRequired:
		return fmt.Sprintf("waited more than %s for an answer", c.Limit)
	case policy.AuthRequired:
		return fmt.Sprintf("waited more than %s for credentials", c.Limit)
	case policy.Idle:
		return fmt.Sprintf("showed no progress for %s", c.Limit)
	case policy.Orphaned:
		return r.orphanedReason(c)
	}
	if r.Requested.UsefulBy != 0 {
		return "passed its usefulBy time"
	}
	return fmt.Sprintf("outlived its ttl of %s", c.Limit)
}

// warning says, for people, what the clock's next step will do.
func (r *Record) warning(c *Clock, grant Duration) string {
	switch action := c.NextStep().Action; {
	case action == policy.Cancel && r.Policy.Shadow:
		return fmt.Sprintf("it would be cancelled in %s, but the policy is in shadow", grant)
	case action == policy.Cancel:
		return fmt.Sprintf("it will be cancelled in %s unless it is renewed", grant)
	}
	return fmt.Sprintf("it has %s more", grant)
}
