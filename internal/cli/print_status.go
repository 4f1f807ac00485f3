package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// shortStatus says in a few words what will happen to a task, or what did, and why it needs
// a person if it does.
func shortStatus(t api.Task, now time.Time) cell {
	status := nextStatus(t, now)
	switch {
	case t.Attention == "":
		return status
	case t.Phase != api.PhaseCanceling && !t.Held && t.Deadline == nil && t.Refusals == 0:
		return cell{red, "needs attention: " + attentionReason(t)}
	}
	return cell{red, "needs attention: " + attentionReason(t) + "; " + status.text}
}

// attentionReason leaves out a warning's "in 1h", which was true only when it was given.
func attentionReason(t api.Task) string {
	reason, _, _ := strings.Cut(t.Attention, "; it will be cancelled in ")
	return reason
}

func nextStatus(t api.Task, now time.Time) cell {
	switch {
	case !isOpen(t):
		text := fmt.Sprintf("%s %s", t.Outcome, ago(t.ClosedAt, now))
		if t.Clock != "" {
			text += fmt.Sprintf(" (%s)", t.Clock)
		} else if t.Late {
			text += " (late)"
		}
		return cell{outcomeStyle(t.Outcome), text}
	case t.Phase == api.PhaseCanceling && t.Refusals > 0:
		return cell{red, "canceling, " + humanize.Count(t.Refusals, "refusal")}
	case t.Phase == api.PhaseCanceling:
		return cell{red, "canceling"}
	case t.Held:
		return cell{yellow, "cancel held by pause"}
	case t.Deadline == nil && t.Refusals > 0:
		return cell{yellow, "watching, " + humanize.Count(t.Refusals, "refusal")}
	case t.Deadline == nil && t.Escalations > 0:
		return cell{yellow, "watching, " + humanize.Count(t.Escalations, "escalation")}
	case t.Deadline == nil && awaitsParent(t):
		return cell{dim, "orphaned clock starts if its parent is stopped"}
	case t.Deadline == nil:
		return cell{dim, "no clock running"}
	}
	d, action := t.Deadline, string(t.Deadline.Action)
	if t.Shadow && d.Action == policy.Cancel {
		action = string(api.EventWouldCancel)
	}
	status := cell{plain, fmt.Sprintf("%s %s (%s)", action, dueIn(d.At, now), d.Clock)}
	if !d.At.After(now) {
		status.style = yellow
	}
	if cancelFollows(t) {
		status.text += ", cancel " + dueIn(t.CancelAt, now)
	}
	return status
}

// awaitsParent reports whether a stop of the task's parent would start its orphaned clock.
func awaitsParent(t api.Task) bool {
	return t.Phase == api.PhaseWatching && t.Parent != nil && t.OrphanedAt.IsZero()
}

// dueIn formats the time of a step, as in "in 5m" or "due 5m ago".
func dueIn(at, now time.Time) string {
	if at.After(now) {
		return humanize.Relative(at, now)
	}
	return "due " + humanize.Relative(at, now)
}

// cancelTime returns when a clock will cancel a task, or zero if none will. A server that is
// older than cancelAt shows a cancel only when it is the next step.
func cancelTime(t api.Task) time.Time {
	if d := t.Deadline; t.CancelAt.IsZero() && d != nil && d.Action == policy.Cancel && !t.Shadow {
		return d.At
	}
	return t.CancelAt
}

// cancelFollows reports whether a cancel is coming after another step, such as its warning.
func cancelFollows(t api.Task) bool {
	return !t.CancelAt.IsZero() && t.Deadline != nil && t.Deadline.Action != policy.Cancel
}

// ago formats a past time. It never says "in 2s", even if this machine's clock is behind.
func ago(at, now time.Time) string {
	if now.Sub(at) < time.Second {
		return "just now"
	}
	return humanize.Relative(at, now)
}

func outcomeStyle(outcome api.Outcome) style {
	switch outcome {
	case api.OutcomeFinished:
		return green
	case api.OutcomeReleased:
		return dim
	case api.OutcomeExpired, api.OutcomeCanceled:
		return red
	}
	return yellow
}

// explainTask answers "why was this cancelled?" for a closed task, and "what happens
// next?" for an open one.
func explainTask(t api.Task, paused bool, now time.Time) string {
	text := explainStatus(t, paused, now)
	if cancelFollows(t) && t.Phase != api.PhaseCanceling && !t.Held && !paused {
		text += fmt.Sprintf(" If nothing changes, it will be cancelled at %s (%s).", localTime(t.CancelAt, now), humanize.Relative(t.CancelAt, now))
	}
	if awaitsParent(t) {
		text += " If its parent is stopped, its orphaned clock starts."
	}
	if t.Attention != "" {
		text = "It needs attention: " + attentionReason(t) + ". " + text
	}
	return text
}

func explainStatus(t api.Task, paused bool, now time.Time) string {
	onlyWatches := ", so useby only watches it"
	if awaitsParent(t) {
		onlyWatches = ""
	}
	switch {
	case !isOpen(t):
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
		return fmt.Sprintf("Its %s clock ran out %s.", d.Clock, ago(d.At, now))
	case d.At.Equal(t.RenewedUntil):
		return fmt.Sprintf("Renewed until %s (%s).", localTime(d.At, now), humanize.Relative(d.At, now))
	}
	return fmt.Sprintf("Its %s clock runs out %s.", d.Clock, humanize.Relative(d.At, now))
}

// localTime formats a time in the reader's zone, with the date unless it is today.
func localTime(at, now time.Time) string {
	if at = at.In(now.Location()); at.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return at.Format("15:04")
	}
	return at.Format("Mon 2 Jan 15:04")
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
		text = "It is being cancelled. That was requested " + ago(e.At, now) + describeCause(e)
	}
	if t.Refusals > 0 {
		return fmt.Sprintf("%s. The agent has refused %s, and useby will retry.", text, humanize.Count(t.Refusals, "time"))
	}
	return text + ". useby retries until the agent answers."
}

func explainOutcome(t api.Task, now time.Time) string {
	closed, _ := latestEvent(t, api.EventClosed)
	when := ago(t.ClosedAt, now)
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

// describeCause says who or what caused an event, as the end of a sentence.
func describeCause(e api.Event) (text string) {
	switch {
	case e.Clock != "" && e.Reason != "":
		return fmt.Sprintf(", by the %s clock: %s", e.Clock, e.Reason)
	case e.Caller != "":
		text = ", by " + e.Caller
	}
	if e.Reason != "" {
		text += fmt.Sprintf(": %q", e.Reason)
	}
	return text
}

func latestEvent(t api.Task, kind api.EventType) (api.Event, bool) {
	for i := len(t.History) - 1; i >= 0; i-- {
		if t.History[i].Type == kind {
			return t.History[i], true
		}
	}
	return api.Event{}, false
}
