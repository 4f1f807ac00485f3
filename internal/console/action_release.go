package console

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

func previewRelease(r *request) (*dialog, error) {
	d, tasks, err := r.previewSelection("Release", explain.IsOpen)
	if err != nil || len(tasks) == 0 {
		return d, err
	}
	d.say(explain.Plain, "useby stops watching a released task, and leaves it running with no deadline. To watch it again, register it again.")
	if slices.ContainsFunc(tasks, func(t api.Task) bool { return t.Phase == api.PhaseCanceling }) {
		d.say(explain.Warning, cancelMayLand)
	}
	d.say(explain.Warning, explain.Stamps(tasks, r.now))
	return d, nil
}

func release(r *request) (done string, err error) {
	why := api.Why{Reason: r.FormValue("reason")}
	released, err := r.changeSelection(func(ctx context.Context, id string) (api.Task, error) {
		t, err := r.api.Release(ctx, id, why)
		if err == nil && t.Outcome != api.OutcomeReleased {
			// The API accepts the release of a closed task, and changes nothing.
			err = &api.Problem{Status: http.StatusConflict, Detail: fmt.Sprintf("the task is closed, with outcome %s", t.Outcome)}
		}
		return t, err
	})
	if len(released) > 0 {
		done = "Released " + humanize.Count(len(released), "task") + ". "
	}
	return done, err
}
