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

// suggestedRenewal ends about an hour after the last cancel. A renewal counts from now, so one
// hour would not save a task that is to be cancelled tomorrow, though it would clear its attention.
func suggestedRenewal(tasks []api.Task, now time.Time) policy.Duration {
	var left time.Duration
	for _, t := range tasks {
		left = max(left, t.CancelAt.Sub(now))
	}
	return policy.Duration(left.Round(time.Hour) + time.Hour)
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
	return done + describeCancels(renewed, r.now), err
}

// describeCancels says what a renewal has done to the cancels, which were what was at stake.
func describeCancels(renewed []api.Task, now time.Time) (text string) {
	var first time.Time
	unmoved := 0
	for _, t := range renewed {
		if t.CancelAt.IsZero() {
			continue
		}
		if first.IsZero() || t.CancelAt.Before(first) {
			first = t.CancelAt
		}
		if t.Deadline != nil && t.Deadline.At.After(t.RenewedUntil) {
			unmoved++
		}
	}
	if unmoved > 0 {
		text = "That is too short to put off the cancel of " + humanize.Count(unmoved, "task") + ". "
	}
	if !first.IsZero() {
		text += "The next cancel is due at " + explain.LocalTime(first, now) + ". "
	}
	return text
}
