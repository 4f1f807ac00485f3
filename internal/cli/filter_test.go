package cli

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/shared/api"
)

// listed returns the ids that useby list prints, in order.
func (f *fixture) listed(flags ...string) (ids []string) {
	f.t.Helper()
	for _, t := range decode[api.TaskList](f.run(append([]string{"list", "--json"}, flags...)...).want(0)).Tasks {
		ids = append(ids, t.ID)
	}
	return ids
}

func TestFilters(t *testing.T) {
	f := newFixture(t, "4h")
	_, later := f.start("quotes", "--label", "customer=acme", "--label", "note=a=b, c&d")
	_, soon := f.start("quotes", "--label", "customer=acme", "--ttl", "30m", "--reference", "r 1")
	_, sooner := f.start("quotes", "--label", "customer=bolt", "--ttl", "20m")
	_, warned := f.start("quotes", "--policy", "warned", "--created-at", minutesAgo(5))
	_, closed := f.start("quotes", "--label", "customer=acme")
	f.run("release", closed).want(0)
	f.await(warned, func(t api.Task) bool { return t.Attention != "" })

	for _, c := range []struct{ flags, want []string }{
		{nil, []string{warned, sooner, soon, later, closed}},
		{[]string{"--open"}, []string{warned, sooner, soon, later}},
		{[]string{"--attention"}, []string{warned}},
		{[]string{"--cancel-within", "1h"}, []string{sooner, soon}},
		{[]string{"--cancel-within", "3h"}, []string{warned, sooner, soon}},
		{[]string{"--cancel-within", "1h", "--label", "customer=acme"}, []string{soon}},
		{[]string{"--label", "customer=acme", "--label", "note=a=b, c&d"}, []string{later}},
		{[]string{"--closed-within", "1h"}, []string{closed}},
		{[]string{"--reference-task-id", "r 1"}, []string{soon}},
	} {
		if got := f.listed(c.flags...); !slices.Equal(got, c.want) {
			t.Errorf("%q lists %v, want %v", c.flags, got, c.want)
		}
	}
	f.run("list").want(0, "customer=bolt", "needs attention: outlived its ttl of 1m; cancel in ", "5 tasks: 4 watching, 1 released; 1 needs attention")
	f.run("show", warned).want(0, "It needs attention: outlived its ttl", "cancel at")

	renew := []string{"renew", "--for", "1d", "--reason", "an outage"}
	preview := decode[bulkResult](f.run(append(renew, "--cancel-within", "3h", "--json")...).want(exitFailed, "add --apply"))
	if len(preview.Tasks) != 3 || preview.Tasks[0].ID != sooner || preview.Applied {
		t.Errorf("the soonest cancel is not first in %+v", preview)
	}
	f.run(append(renew, "--cancel-within", "1h", "--label", "customer=acme")...).want(0, soon, "Renewed 1 task.")
	if got := f.listed("--cancel-within", "1h"); !slices.Equal(got, []string{sooner}) {
		t.Errorf("after the renewal, %v are due", got)
	}
}

func TestCommandsOnOpenTasksNeverListClosedOnes(t *testing.T) {
	f := newFixture(t, "4h")
	f.start("quotes")
	var lists atomic.Int32
	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/v1/tasks" {
			if lists.Add(1); r.URL.Query().Get("open") != "true" {
				t.Errorf("asked for %s", r.URL)
			}
		}
		return false
	})
	for _, command := range []string{
		"pause quotes", "resume quotes", "renew --agent quotes --for 1h --reason x", "reapply --policy orders",
		"__complete cancel", "__complete renew", "release --agent quotes",
	} {
		args := append(strings.Fields(command), "--api", f.api)
		if args[0] == "__complete" {
			args = append(args, "")
		}
		if execute(t, nil, args...).want(0); lists.Swap(0) != 1 {
			t.Errorf("%s did not list the tasks once", command)
		}
	}
}

func TestAServerThatIsOlderThanTheFilters(t *testing.T) {
	for name, refuses := range map[string]bool{"refuses them": true, "ignores them": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "4h")
			_, closed := f.start("quotes")
			f.run("release", closed).want(0)
			_, acme := f.start("quotes", "--label", "customer=acme", "--reference", "r")
			_, durable := f.start("quotes", "--policy", "durable")
			f.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
				query := r.URL.Query()
				for _, name := range []string{"attention", "cancelWithin", "closedWithin", "label", "open", "parent", "referenceTaskId"} {
					if query.Has(name) && refuses {
						httpapi.WriteProblem(rw, httpapi.Problem(http.StatusUnprocessableEntity, name, name+": unknown parameter"))
						return true
					}
					query.Del(name)
				}
				r.URL.RawQuery = query.Encode()
				return false
			})

			for _, filter := range []string{"--attention", "--cancel-within=1h", "--label=customer=acme", "--reference-task-id=r", "--parent=" + closed} {
				f.run("release", filter, "--apply").want(exitFailed, "older than this command")
			}
			f.run("list", "--closed-within", "1h").want(exitFailed, `the filter "closedWithin"`)
			if got := f.listed("--open"); !slices.Equal(got, []string{acme, durable}) {
				t.Errorf("the open tasks are %v", got)
			}
			f.run("pause", "quotes").want(0)
			f.run("resume", "quotes").want(0, "No cancels are waiting.")
			f.run("renew", "--agent", "quotes", "--for", "1h", "--reason", "x", "--apply").want(0, "Renewed 2 tasks.")
		})
	}
}

func TestARemovedAgentsTasksCanBeReleasedTwice(t *testing.T) {
	f := newFixture(t, "4h")
	f.start("quotes")
	f.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/v1/agents" {
			_, _ = rw.Write([]byte(`{"agents": [{"name": "helpdesk"}]}`))
		}
		return r.URL.Path == "/v1/agents"
	})
	f.run("release", "--agent", "quotes", "--apply").want(0, "Released 1 task.")
	f.run("release", "--agent", "quotes", "--apply").want(0, "No open tasks match.")
}
