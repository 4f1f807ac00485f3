package console

import (
	"context"
	"errors"
	"net/http"
	"time"
	_ "time/tzdata" // A container, or Windows, may have no time zones of its own.

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
)

// maxConcurrentCalls is how many API calls one request makes at once. On AWS each takes a
// Lambda function's place, and a new account has only ten.
const maxConcurrentCalls = 4

// request is one request for a part.
type request struct {
	*http.Request
	w       http.ResponseWriter
	console *console
	// api acts as the browser's user.
	api      *client.Client
	hasToken bool
	// now is in the reader's time zone.
	now time.Time
	// reads estimates the items that the API has read for this request.
	reads int
}

// zoneOf returns the reader's time zone, or UTC if it is unknown. Each page names the zone.
func zoneOf(r *http.Request) *time.Location {
	zone, err := time.LoadLocation(r.Header.Get(zoneHeader))
	if err != nil {
		return time.UTC
	}
	return zone
}

func (r *request) sessionKey() string { return r.Header.Get(sessionHeader) }

// setNow takes useby's own time, so that a countdown is right on a machine whose clock is not.
func (r *request) setNow(at time.Time) { r.now = at.In(r.now.Location()) }

func (r *request) summary(q api.SummaryQuery) (api.Summary, error) {
	summary, err := r.api.Summary(r.Context(), q)
	if err == nil {
		r.reads += summary.Read
		r.setNow(summary.At)
	}
	return summary, err
}

// callEach makes one call for each input, starting them in order, and goes on after a failure.
func callEach[In, Out any](r *request, inputs []In, call func(context.Context, In) (Out, error)) ([]Out, []error) {
	results, errs := make([]Out, len(inputs)), make([]error, len(inputs))
	var group errgroup.Group
	group.SetLimit(maxConcurrentCalls)
	for i, input := range inputs {
		group.Go(func() error {
			results[i], errs[i] = call(r.Context(), input)
			return nil
		})
	}
	_ = group.Wait() // Failures are in errs.
	r.reads += len(inputs)
	return results, errs
}

// findEach returns the tasks that calls find, and leaves out those that do not exist.
func findEach[In any](r *request, inputs []In, find func(context.Context, In) (api.Task, error)) (found []api.Task, err error) {
	tasks, errs := callEach(r, inputs, find)
	for i, err := range errs {
		if err == nil {
			found = append(found, tasks[i])
		} else if !errors.Is(err, api.ErrNotFound) {
			return nil, err
		}
	}
	return found, nil
}
