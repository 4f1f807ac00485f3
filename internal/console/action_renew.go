package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// With these, a task can be saved without typing.
const (
	defaultRenewal       = "1h"
	defaultRenewalReason = "renewed in the console"
)

func previewRenewal(r *request) (*dialog, error) {
	d, tasks, err := r.previewSelection("Renew", func(t api.Task) bool { return t.Phase == api.PhaseWatching })
	if err != nil || len(tasks) == 0 {
		return d, err
	}
	d.For, d.ReasonHint = cmp.Or(r.FormValue("for"), defaultRenewal), defaultRenewalReason
	d.say(explain.Plain, "No clock takes a step for this long, counted from now. A renewal never brings a deadline forward.")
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
	// The time of the cancel is what was at stake, and a short renewal may not have moved it.
	var cancels []time.Time
	for _, t := range renewed {
		if !t.CancelAt.IsZero() {
			cancels = append(cancels, t.CancelAt)
		}
	}
	done = fmt.Sprintf("Renewed %s for %s. ", humanize.Count(len(renewed), "task"), span)
	if cancels != nil {
		first := slices.MinFunc(cancels, time.Time.Compare)
		done += fmt.Sprintf("No cancel is due before %s. ", explain.LocalTime(first, r.now))
	}
	return done, err
}
