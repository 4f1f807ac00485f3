package console

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// defaultRenewalReason lets a task be saved without typing.
const defaultRenewalReason = "renewed in the console"

// suggestedRenewal ends about an hour after the first cancel. A renewal counts from now, so one
// hour would not save a task that is to be cancelled tomorrow, though it would clear its attention.
func suggestedRenewal(tasks []api.Task, now time.Time) policy.Duration {
	return policy.Duration(time.Hour + max(0, firstCancel(tasks).Sub(now).Round(time.Hour)))
}

// firstCancel returns zero if no cancel is coming.
func firstCancel(tasks []api.Task) (first time.Time) {
	for _, t := range tasks {
		if !t.CancelAt.IsZero() && (first.IsZero() || t.CancelAt.Before(first)) {
			first = t.CancelAt
		}
	}
	return first
}

func previewRenewal(r *request) (*dialog, error) {
	d, tasks, err := r.previewSelection("Renew", func(t api.Task) bool { return t.Phase == api.PhaseWatching })
	if err != nil || len(tasks) == 0 {
		return d, err
	}
	d.For, d.ReasonHint = cmp.Or(r.FormValue("for"), suggestedRenewal(tasks, r.now).String()), defaultRenewalReason
	d.say(explain.Plain, "A renewal puts off every warning and cancel until it ends. It counts from now, and never brings a deadline forward.")
	d.say(explain.Warning, explain.Stamps(tasks, r.now))
	return d, nil
}

func renew(r *request) (done string, err error) {
	span, err := policy.ParseDuration(strings.TrimSpace(r.FormValue("for")))
	if err != nil {
		return "", invalid("%v", err)
	}
	renewal := api.Renewal{For: span, Reason: cmp.Or(strings.TrimSpace(r.FormValue("reason")), defaultRenewalReason)}
	renewed, err := r.changeSelection(func(ctx context.Context, id string) (api.Task, error) { return r.api.Renew(ctx, id, renewal) })
	if len(renewed) == 0 {
		return "", err
	}
	done = fmt.Sprintf("Renewed %s for %s. ", humanize.Count(len(renewed), "task"), span)
	// The time of the cancel is what was at stake, and a short renewal may not have moved it.
	if first := firstCancel(renewed); !first.IsZero() {
		done += fmt.Sprintf("The next cancel is due at %s. ", explain.LocalTime(first, r.now))
	}
	return done, err
}
