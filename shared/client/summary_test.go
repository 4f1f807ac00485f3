package client_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/internal/inmemory"
	"github.com/useby/useby/shared/policy"
)

// withTwoTasks runs a test once quote is registered, and a task that is due after it.
func withTwoTasks(t *testing.T, test func(*network, *client.Client)) {
	synctest.Test(t, func(t *testing.T) {
		n, later := newNetwork(t), quote
		later.TaskID, later.TTL = "later", policy.Duration(2*time.Hour)
		useby, err := client.New(t.Context(), inmemory.URL, client.Options{Transport: n})
		n.check(errors.Join(err, n.control.Register(t.Context(), quote).Err, n.control.Register(t.Context(), later).Err))
		test(n, useby)
	})
}

func TestSummarySendsItsFilterAndPage(t *testing.T) {
	withTwoTasks(t, func(n *network, useby *client.Client) {
		for q, want := range map[api.SummaryQuery]string{
			{Limit: 1}:                            quote.TaskID,
			{Offset: 1}:                           "later",
			{Filter: api.Filter{TaskID: "later"}}: "later",
		} {
			got, err := useby.Summary(n.Context(), q)
			if err != nil || len(got.Tasks) != 1 || got.Tasks[0].TaskID != want {
				n.Errorf("%+v: got %+v and error %v, want only task %s", q, got.Tasks, err, want)
			}
		}
	})
}

func TestAnotherServersReplyIsNotAnEmptySummary(t *testing.T) {
	withTwoTasks(t, func(n *network, useby *client.Client) {
		n.faults = []fault{func(*network, *http.Request) (*http.Response, error) {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("{}"))}, nil
		}}
		if _, err := useby.Summary(n.Context(), api.SummaryQuery{}); err == nil || !strings.Contains(err.Error(), "check the address") {
			n.Errorf("got error %v, want one about the address", err)
		}
	})
}

func TestClocksSendsItsPolicy(t *testing.T) {
	withTwoTasks(t, func(n *network, useby *client.Client) {
		for asked, want := range map[string]string{"": quote.Policy, "durable": "durable"} {
			if got, err := useby.Clocks(n.Context(), quoteID, api.ClocksQuery{Policy: asked}); err != nil || got.Policy != want {
				n.Errorf("policy %q: got %+v and error %v, want the clocks of %s", asked, got, err, want)
			}
		}
	})
}

func TestTaskPageSendsItsLimitAndCursor(t *testing.T) {
	withTwoTasks(t, func(n *network, useby *client.Client) {
		first, err := useby.TaskPage(n.Context(), api.Filter{Open: true}, 1, "")
		n.check(err)
		rest, err := useby.TaskPage(n.Context(), api.Filter{Open: true}, 0, first.NextCursor)
		n.check(err)
		if len(first.Tasks) != 1 || len(rest.Tasks) != 1 || first.Tasks[0].ID == rest.Tasks[0].ID || rest.NextCursor != "" {
			n.Errorf("the pages are %+v and %+v, want one task on each", first, rest)
		}
	})
}
