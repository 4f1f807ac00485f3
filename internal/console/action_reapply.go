package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// atOnce is how near a cancel is when nobody could still step in.
const atOnce = time.Minute

func previewReapply(r *request) (*dialog, error) {
	d, t, err := r.previewOne("Reapply")
	if t == nil {
		return d, err
	}
	policies, err := r.api.Policies(r.Context())
	if err != nil {
		return nil, err
	}
	d.Title, d.Confirm, d.Policy = "Reapply a policy", "", cmp.Or(r.FormValue("policy"), t.Policy)
	for _, p := range policies {
		d.Policies = append(d.Policies, p.Name)
	}
	if !slices.Contains(d.Policies, d.Policy) {
		d.Policies = append(d.Policies, d.Policy)
	}

	after, err := r.api.Clocks(r.Context(), t.ID, api.ClocksQuery{Policy: d.Policy})
	switch {
	case refusal(err) != 0:
		d.say(explain.Warning, "That policy cannot be applied: "+sentence(err))
		return d, nil
	case err != nil:
		return nil, err
	case after.Policy == t.Policy && after.PolicyRevision == t.PolicyRevision:
		d.say(explain.Plain, "The task already has this policy as it now stands. Choose another.")
		return d, nil
	}
	r.setNow(after.At)
	d.Confirm = "Reapply"
	d.say(explain.Plain, "The task's clocks are not reset: the time that they have counted stays.")
	d.Basis += fmt.Sprintf(" to %s@%s", after.Policy, after.PolicyRevision)
	canceling := t.Phase == api.PhaseCanceling
	switch {
	case canceling && explain.CancelWasRequested(*t):
		d.say(explain.Bad, "Someone has asked for it to be cancelled, and a reapply does not stop that.")
	case slices.ContainsFunc(policies, func(p api.NamedPolicy) bool { return p.Name == after.Policy && p.Shadow }):
		d.say(explain.Good, "No clock will cancel it, because the policy is in shadow.")
	default:
		r.sayWhenCancelled(d, *t, after)
	}
	if canceling {
		d.say(explain.Warning, cancelMayLand)
	}
	d.say(explain.Warning, explain.Stamp(*t, r.now))
	return d, nil
}

// sayWhenCancelled says which clocks would cancel the task after a reapply, and when.
func (r *request) sayWhenCancelled(d *dialog, t api.Task, after api.Clocks) {
	said, at := len(d.Lines), after.CancelAt
	when := fmt.Sprintf("It will be cancelled at %s (%s), unless something changes.", explain.LocalTime(at, r.now), humanize.Relative(at, r.now))
	switch {
	case at.IsZero():
	case at.Sub(r.now) < atOnce:
		d.Dangerous = true
		d.say(explain.Bad, "Under this policy it will be cancelled within a minute, unless its agent is paused.")
	case t.CancelAt.IsZero() || at.Before(t.CancelAt):
		d.say(explain.Warning, "This brings a cancel nearer. "+when)
	default:
		d.say(explain.Plain, when)
	}
	for _, c := range after.Clocks {
		switch {
		case c.Running && !c.Stopped || c.Steps[len(c.Steps)-1].Action != policy.Cancel:
		case c.Stopped:
			d.say(explain.Plain, fmt.Sprintf("Its %s clock has stopped, but can cancel it if it restarts.", c.Clock))
		case c.UsedMs > 0 && c.UsedMs >= c.LimitMs:
			d.Dangerous = true
			d.say(explain.Bad, fmt.Sprintf("It is already over the limit of its %s clock, which can cancel it as soon as it runs again.", c.Clock))
		case c.Clock == policy.Orphaned:
			d.say(explain.Plain, "It will be cancelled if its parent is stopped.")
		default:
			d.say(explain.Plain, fmt.Sprintf("Its %s clock is not running, but can cancel it later.", c.Clock))
		}
	}
	if len(d.Lines) == said {
		d.say(explain.Good, "No clock will cancel it.")
	}
	if d.Dangerous {
		d.Confirm, d.NeedsReason = "Reapply, and let it be cancelled", true
		d.say(explain.Bad, cancelIsFinal)
		r.sayWhatStops(d, []api.Task{t}, 1)
	}
}

func reapply(r *request) (done string, err error) {
	t, err := r.api.Reapply(r.Context(), r.FormValue("id"), api.Reapplication{Policy: r.FormValue("policy"), Reason: r.FormValue("reason")})
	if err != nil {
		return "", err
	}
	return "The task now has the policy " + t.Policy + ".", nil
}
