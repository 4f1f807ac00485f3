package explain

import (
	"cmp"
	"fmt"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Task answers "why was this cancelled?" for a closed task, and "what happens
// next?" for an open one.
func Task(t api.Task, paused bool, now time.Time) string {
	text := explainStatus(t, paused, now)
	if cancelFollows(t) && t.Phase != api.PhaseCanceling && !t.Held && !paused {
		text += fmt.Sprintf(" If nothing changes, it will be cancelled at %s (%s).", LocalTime(t.CancelAt, now), humanize.Relative(t.CancelAt, now))
	}
	if awaitsParent(t) {
		text += " If its parent is stopped, its orphaned clock starts."
	}
	if t.Attention != "" {
		text = "It needs attention: " + Attention(t) + ". " + text
	}
	return text
}

func explainStatus(t api.Task, paused bool, now time.Time) string {
	onlyWatches := ", so useby only watches it"
	if awaitsParent(t) {
		onlyWatches = ""
	}
	switch {
	case !IsOpen(t):
		return explainOutcome(t, now)
	case t.Phase == api.PhaseCanceling:
		return explainCanceling(t, now)
	case t.Deadline == nil && t.State == api.StateUnknown:
		return "It has no deadline yet, because useby has not seen its state."
	case t.Deadline == nil && t.Refusals > 0:
		return fmt.Sprintf("The agent refused to cancel it %s. It has no deadline now%s.", humanize.Count(t.Refusals, "time"), onlyWatches)
	case t.Deadline == nil:
		return fmt.Sprintf("It is %s and has no deadline%s.", t.State, onlyWatches)
	}
	return explainDeadline(t, now) + " " + explainNextStep(t, paused, now)
}

func explainDeadline(t api.Task, now time.Time) string {
	d := t.Deadline
	switch {
	case t.Held && d.Action != policy.Cancel:
		// The deadline belongs to another clock, which is waiting for a successful look.
		return "A cancel is due."
	case !d.At.After(now):
		return fmt.Sprintf("Its %s clock ran out %s.", d.Clock, Ago(d.At, now))
	case d.At.Equal(t.RenewedUntil):
		return fmt.Sprintf("Renewed until %s (%s).", LocalTime(d.At, now), humanize.Relative(d.At, now))
	}
	return fmt.Sprintf("Its %s clock runs out %s.", d.Clock, humanize.Relative(d.At, now))
}

// stopsClock says what a task must do to avoid each clock's next step.
var stopsClock = map[policy.Clock]string{
	policy.TTL:           "it finishes",
	policy.Submitted:     "it starts",
	policy.Working:       "it finishes or starts waiting",
	policy.InputRequired: "it is answered",
	policy.AuthRequired:  "it gets credentials",
	policy.Idle:          "it makes progress",
	policy.Orphaned:      "it finishes",
}

func explainNextStep(t api.Task, paused bool, now time.Time) string {
	d := t.Deadline
	when := "then unless " + cmp.Or(stopsClock[d.Clock], "something changes")
	if overdue := !d.At.After(now); overdue && (d.Clock == policy.TTL || d.Clock == policy.Orphaned) {
		when = "unless it has already finished"
	} else if overdue {
		when = "once a look confirms that"
	}
	switch cancels := d.Action == policy.Cancel && !t.Shadow; {
	case t.Held && !paused:
		return "A pause delayed the cancel. It is sent within about a minute after the agent is resumed."
	case t.Held, cancels && paused:
		return fmt.Sprintf("No clock will cancel it while %s is paused.", t.Agent)
	case d.Action == policy.Renew:
		return "It will get more time if it is making progress. Otherwise useby takes the policy's next step."
	case d.Action == policy.Escalate:
		return "It will be escalated " + when + "."
	case t.Shadow:
		return "It will be recorded as would-cancel " + when + ". No clock cancels it, because the policy is in shadow mode."
	}
	return "It will be cancelled " + when + "."
}

func explainCanceling(t api.Task, now time.Time) string {
	text := "It is being cancelled"
	if e, ok := latestEvent(t, api.EventCancelRequested); ok {
		text = "It is being cancelled. That was requested " + Ago(e.At, now) + describeCause(e)
	}
	if t.Refusals > 0 {
		return fmt.Sprintf("%s. The agent has refused %s, and useby will retry.", text, humanize.Count(t.Refusals, "time"))
	}
	return text + ". useby retries until the agent answers."
}

func explainOutcome(t api.Task, now time.Time) string {
	closed, _ := latestEvent(t, api.EventClosed)
	when := Ago(t.ClosedAt, now)
	failed := ""
	if t.State == api.StateFailed {
		failed = " After the cancel, the agent reported it as failed instead of canceled."
	}
	switch t.Outcome {
	case api.OutcomeExpired:
		return fmt.Sprintf("Cancelled %s by the %s clock of policy %s: it %s.%s", when, t.Clock, t.Policy, t.Reason, failed)
	case api.OutcomeCanceled:
		return fmt.Sprintf("Cancelled %s on request%s.%s", when, describeCause(closed), failed)
	case api.OutcomeReleased:
		return fmt.Sprintf("Released %s%s. useby no longer watches it, and it may still be running.", when, describeCause(closed))
	case api.OutcomeFinished:
		text := fmt.Sprintf("The agent reported it as %s %s. useby did not cancel it.", t.State, when)
		if t.Late {
			text += " It finished after its use-by time."
		}
		return text
	}
	return fmt.Sprintf("useby stopped watching it %s, with outcome %s: %s. It may still be running.", when, t.Outcome, t.Reason)
}
