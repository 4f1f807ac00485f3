package cli

import (
	"fmt"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// status says in a few words what will happen to a task, or what did.
func status(t api.Task, now time.Time) cell {
	switch {
	case !isOpen(t):
		words := fmt.Sprintf("%s %s", t.Outcome, ago(t.ClosedAt, now))
		if t.Clock != "" {
			words += fmt.Sprintf(" (%s)", t.Clock)
		} else if t.Late {
			words += " (late)"
		}
		return cell{outcomeStyle(t.Outcome), words}
	case t.Phase == api.PhaseCanceling && t.Refusals > 0:
		return cell{red, "canceling, " + humanize.Count(t.Refusals, "refusal")}
	case t.Phase == api.PhaseCanceling:
		return cell{red, "canceling"}
	case t.Held:
		return cell{yellow, "cancel held by pause"}
	case t.Deadline == nil && t.Refusals > 0:
		return cell{yellow, "watching, " + humanize.Count(t.Refusals, "refusal")}
	case t.Deadline == nil:
		return cell{dim, "no clock running"}
	}
	d, action := t.Deadline, string(t.Deadline.Action)
	if t.Shadow && d.Action == policy.Cancel {
		action = string(api.EventWouldCancel)
	}
	if !d.At.After(now) {
		return cell{yellow, fmt.Sprintf("%s due %s (%s)", action, humanize.Relative(d.At, now), d.Clock)}
	}
	return cell{plain, fmt.Sprintf("%s %s (%s)", action, humanize.Relative(d.At, now), d.Clock)}
}

// ago is for what has happened, which a slow local clock must not put in the future.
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

// verdict answers "why was this cancelled?" for a closed task, and "what happens
// next?" for an open one.
func verdict(t api.Task, paused bool, now time.Time) string {
	switch {
	case !isOpen(t):
		return ending(t, now)
	case t.Phase == api.PhaseCanceling:
		return canceling(t, now)
	case t.Deadline == nil && t.State == api.StateUnknown:
		return "No clock runs until useby has seen the task's state."
	case t.Deadline == nil && t.Refusals > 0:
		return fmt.Sprintf("The agent refused %s to cancel it. No clock has a step left, so useby only watches.", humanize.Count(t.Refusals, "time"))
	case t.Deadline == nil:
		return fmt.Sprintf("No clock has a step to take while it is %s, so useby only watches.", t.State)
	}

	d := t.Deadline
	when := fmt.Sprintf("Unless something changes, its %s clock runs out %s", d.Clock, humanize.Relative(d.At, now))
	switch {
	case t.Held && d.Action != policy.Cancel:
		// The deadline is another clock's, which waits for a look to succeed.
		when = "A cancel is due"
	case !d.At.After(now):
		when = fmt.Sprintf("Its %s clock ran out %s", d.Clock, ago(d.At, now))
	case d.At.Equal(t.RenewedUntil):
		when = fmt.Sprintf("Unless something changes, its renewal ends %s, past its %s limit", humanize.Relative(d.At, now), d.Clock)
	}
	switch cancels := d.Action == policy.Cancel && !t.Shadow; {
	case t.Held && !paused:
		return when + ". A pause held back its cancel, which follows within about a minute of the agent being resumed."
	case t.Held, cancels && paused:
		return when + fmt.Sprintf(", but %s is paused, so it is not cancelled until that is resumed.", t.Agent)
	case !d.At.After(now) && d.Clock != policy.TTL:
		return when + ". Once a look confirms that, useby will " + stepWords(d.Action, t.Shadow) + "."
	}
	return when + ", and useby will " + stepWords(d.Action, t.Shadow) + "."
}

func stepWords(action policy.Action, shadow bool) string {
	switch {
	case action == policy.Renew:
		return "grant more time if it is making progress, or else take the policy's next step"
	case action == policy.Escalate:
		return "tell someone"
	case shadow:
		return "record that it would have cancelled it, since the policy is in shadow"
	}
	return "cancel it"
}

func canceling(t api.Task, now time.Time) string {
	words := "A cancel has begun"
	if e, ok := latest(t, api.EventCancelRequested); ok {
		words = "A cancel began " + ago(e.At, now) + cause(e)
	}
	if t.Refusals > 0 {
		return fmt.Sprintf("%s. The agent has refused %s, and useby will ask again.", words, humanize.Count(t.Refusals, "time"))
	}
	return words + ". useby keeps asking until the agent answers."
}

func ending(t api.Task, now time.Time) string {
	closed, _ := latest(t, api.EventClosed)
	when := ago(t.ClosedAt, now)
	failed := ""
	if t.State == api.StateFailed {
		failed = " The agent marked it failed under that cancel."
	}
	switch t.Outcome {
	case api.OutcomeExpired:
		return fmt.Sprintf("Cancelled %s by the %s clock of policy %s: it %s.%s", when, t.Clock, t.Policy, t.Reason, failed)
	case api.OutcomeCanceled:
		return fmt.Sprintf("Cancelled %s on request%s.%s", when, cause(closed), failed)
	case api.OutcomeReleased:
		return fmt.Sprintf("Released %s%s. useby no longer watches it, and it may still be running.", when, cause(closed))
	case api.OutcomeFinished:
		words := fmt.Sprintf("Seen %s %s. useby did not cancel it.", t.State, when)
		if t.Late {
			words += " It finished after its use-by time."
		}
		return words
	}
	return fmt.Sprintf("useby stopped watching it %s, as %s: %s. It may still be running.", when, t.Outcome, t.Reason)
}

// cause says who or what brought an event about, as the end of a sentence.
func cause(e api.Event) (words string) {
	switch {
	case e.Clock != "" && e.Reason != "":
		return fmt.Sprintf(", by the %s clock: %s", e.Clock, e.Reason)
	case e.Caller != "":
		words = ", by " + e.Caller
	}
	if e.Reason != "" {
		words += fmt.Sprintf(": %q", e.Reason)
	}
	return words
}

func latest(t api.Task, kind api.EventType) (api.Event, bool) {
	for i := len(t.History) - 1; i >= 0; i-- {
		if t.History[i].Type == kind {
			return t.History[i], true
		}
	}
	return api.Event{}, false
}
