package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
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
	r.sayWhenCancelled(d, *t, after.CancelAt)
	d.Basis = fmt.Sprint(after.Policy, " ", after.PolicyRevision, " ", d.Dangerous)
	return d, nil
}

// sayWhenCancelled says what a reapply does to the time of the task's cancel.
func (r *request) sayWhenCancelled(d *dialog, t api.Task, at time.Time) {
	when := fmt.Sprintf("at %s (%s), unless something changes.", explain.LocalTime(at, r.now), humanize.Relative(at, r.now))
	switch {
	case t.Phase == api.PhaseCanceling:
		d.say(explain.Warning, "A cancel has begun, and may still take effect.")
	case at.IsZero():
		d.say(explain.Good, "No clock that is running will cancel it.")
	case at.Sub(r.now) < atOnce:
		d.Confirm, d.Dangerous, d.NeedsReason = "Reapply, and let it be cancelled", true, true
		d.say(explain.Bad, "Under this policy it will be cancelled within a minute, unless its agent is paused. "+cancelIsFinal)
		_, cascade := r.cascadeOf([]api.Task{t})
		for _, text := range cascade.Sentences(explain.WillFollow, willStay) {
			d.say(explain.Warning, text)
		}
	case t.CancelAt.IsZero() || at.Before(t.CancelAt):
		d.say(explain.Warning, "This brings a cancel nearer. It will be cancelled "+when)
	default:
		d.say(explain.Plain, "It will be cancelled "+when)
	}
}

func reapply(r *request) (done string, err error) {
	t, err := r.api.Reapply(r.Context(), r.FormValue("id"), api.Reapplication{Policy: r.FormValue("policy"), Reason: r.FormValue("reason")})
	if err != nil {
		return "", err
	}
	return "The task now has the policy " + t.Policy + ".", nil
}
