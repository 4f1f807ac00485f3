package explain

import (
	"fmt"
	"regexp"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Status says in a few words what will happen to a task, or what did, and why it needs
// a person if it does.
func Status(t api.Task, now time.Time) Line {
	status := Next(t, now)
	switch {
	case t.Attention == "":
		return status
	case t.Phase != api.PhaseCanceling && !t.Held && t.Deadline == nil && t.Refusals == 0:
		return Line{Bad, "needs attention: " + Attention(t)}
	}
	return Line{Bad, "needs attention: " + Attention(t) + "; " + status.Text}
}

// Attention leaves out a warning's "in 1h", which was true only when it was given.
func Attention(t api.Task) string {
	return grantPhrase.ReplaceAllString(t.Attention, "")
}

var grantPhrase = regexp.MustCompile(`; it (will be cancelled in|would be cancelled in|has \S+ more$).*`)

// Next says in a few words what will happen to a task, or what did.
func Next(t api.Task, now time.Time) Line {
	switch {
	case !IsOpen(t):
		text := fmt.Sprintf("%s %s", t.Outcome, Ago(t.ClosedAt, now))
		if t.Clock != "" {
			text += fmt.Sprintf(" (%s)", t.Clock)
		} else if t.Late {
			text += " (late)"
		}
		return Line{OutcomeTone(t.Outcome), text}
	case t.Phase == api.PhaseCanceling && t.Refusals > 0:
		return Line{Bad, "canceling, " + humanize.Count(t.Refusals, "refusal")}
	case t.Phase == api.PhaseCanceling:
		return Line{Bad, "canceling"}
	case t.Held:
		return Line{Warning, "cancel held by pause"}
	case t.Deadline == nil && t.Refusals > 0:
		return Line{Warning, "watching, " + humanize.Count(t.Refusals, "refusal")}
	case t.Deadline == nil && t.Escalations > 0:
		return Line{Warning, "watching, " + humanize.Count(t.Escalations, "escalation")}
	case t.Deadline == nil && awaitsParent(t):
		return Line{Faint, "orphaned clock starts if its parent is stopped"}
	case t.Deadline == nil:
		return Line{Faint, "no clock running"}
	}
	d, action := t.Deadline, string(t.Deadline.Action)
	if t.Shadow && d.Action == policy.Cancel {
		action = string(api.EventWouldCancel)
	}
	status := Line{Plain, fmt.Sprintf("%s %s (%s)", action, dueIn(d.At, now), d.Clock)}
	if !d.At.After(now) {
		status.Tone = Warning
	}
	if cancelFollows(t) {
		status.Text += ", cancel " + dueIn(t.CancelAt, now)
	}
	return status
}

// OutcomeTone returns the tone in which to show an outcome.
func OutcomeTone(outcome api.Outcome) Tone {
	switch outcome {
	case api.OutcomeFinished:
		return Good
	case api.OutcomeReleased:
		return Faint
	case api.OutcomeExpired, api.OutcomeCanceled:
		return Bad
	}
	return Warning
}
