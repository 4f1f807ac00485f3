package cli

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/shared/api"
)

func TestWaysToNameAParent(t *testing.T) {
	f := newFixture(t, "4h")
	top, id := f.start("helpdesk", "--tenant", "acme")
	want := api.Parent{Agent: "helpdesk", TaskID: top.ID, Tenant: "acme", ID: id}
	_, byID := f.start("quotes", "--parent", id)
	_, byName := f.start("quotes", "--parent-agent", "helpdesk", "--parent-task-id", top.ID, "--parent-tenant", "acme")
	line := fmt.Sprintf(`{"agent": "quotes", "taskId": "filed", "parent": {"agent": "helpdesk", "taskId": %q, "tenant": "acme"}}`, top.ID)
	filed := decode[api.BatchResults](f.runWith(piping(strings.NewReader(line)), "register", "--file", "-", "--json").want(0)).Results[0].Task.ID
	for _, child := range []string{byID, byName, filed} {
		if got := f.task(child).Parent; got == nil || *got != want {
			t.Errorf("the parent is %+v, want %+v", got, want)
		}
	}

	register := func(flags ...string) result {
		return f.run(append([]string{"register", "--agent", "quotes", "--task-id", "new"}, flags...)...)
	}
	register("--parent", top.ID).want(exitUsage, "is not one of useby's ids", "--parent-agent and --parent-task-id")
	register("--parent", task.ID("helpdesk", "", "later")).want(exitFailed, "if it is not registered yet")
	register("--parent", "").want(exitUsage, "is empty")
	register("--parent-task-id", top.ID).want(exitUsage, "--parent-agent and --parent-task-id")
	register("--parent-tenant", "acme").want(exitUsage, "--parent-agent and --parent-task-id")
	register("--parent", id, "--parent-agent", "helpdesk").want(exitUsage, "not both")
	register("--parent-agent", "helpdsk", "--parent-task-id", "1").want(exitFailed, "parent.agent", `"helpdesk"`)
	f.run("register", "--file", "-", "--parent", id).want(exitUsage, "--file cannot be combined")
	f.run("show", "--agent", "quotes", "--task-id", "new").want(exitFailed, "never registered")

	register("--parent-agent", "helpdesk", "--parent-task-id", "later\u202e").want(0)
	f.run("show", "--agent", "quotes", "--task-id", "new").want(0, `task later\u202e at helpdesk`, "not registered", "└─ quotes")
	register("--parent", id).want(exitFailed, "another parent")
}

func TestAServerThatIsOlderThanParents(t *testing.T) {
	f := newFixture(t, "4h")
	f.intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
		httpapi.WriteProblem(rw, httpapi.Problem(http.StatusUnprocessableEntity, "parent", `parent: unknown field; did you mean "agent"?`))
		return true
	})
	f.run("register", "--agent", "quotes", "--task-id", "1", "--parent-agent", "helpdesk", "--parent-task-id", "2").want(exitFailed, "older than this command")
	const line = `{"agent": "quotes", "taskId": "1", "parent": {"agent": "helpdesk", "taskId": "2"}}`
	f.runWith(piping(strings.NewReader(line)), "register", "--file", "-").want(exitFailed, "older than this command")
}

func TestTheParentFilter(t *testing.T) {
	f := newFixture(t, "4h")
	_, top := f.start("quotes")
	_, first := f.start("quotes", "--parent", top, "--ttl", "1h")
	_, second := f.start("quotes", "--parent", top, "--ttl", "2h")
	_, below := f.start("quotes", "--parent", first)
	if got := f.listed("--parent", top); !slices.Equal(got, []string{first, second}) {
		t.Errorf("the children are %v", got)
	}
	f.run("list", "--parent", "7f3c").want(exitUsage, "is not one of useby's ids")
	f.run("renew", "--parent", top, "--for", "3h", "--reason", "x", "--apply").want(0, "Renewed 2 tasks.")
	f.run("reapply", "--parent", first, "--to", "durable").want(0, below)
	f.run("release", "--parent", top).want(exitFailed, "add --apply to release these 2 tasks")
}

func TestFollowingACascade(t *testing.T) {
	f := newFixture(t, "4h")
	topTask, top := f.start("helpdesk")
	_, middle := f.start("quotes", "--parent", top)
	_, bottom := f.start("quotes", "--parent", middle)
	_, durable := f.start("quotes", "--parent", top, "--policy", "durable")
	_, released := f.start("quotes", "--parent", top)
	f.start("quotes", "--parent", released)
	f.run("release", released).want(0)
	_, alone := f.start("quotes")

	if out := f.run("show", alone).want(0).out + f.run("cancel", alone).want(0).out; strings.Contains(out, "this task") || strings.Contains(out, "descendant") {
		t.Errorf("a task with no relatives:\n%s", out)
	}
	f.run("show", middle).want(0, "task "+topTask.ID+" at helpdesk", top, bottom, "← this task")
	f.run("cancel", top).want(0, "\n2 descendants will follow", "\n2 open descendants will not follow")
	f.await(bottom, isClosed)
	f.await(durable, func(t api.Task) bool { return t.Attention != "" })
	f.run("show", bottom).want(0, "by the orphaned clock", "stopped by", fmt.Sprintf("its ancestor %s (task %s at helpdesk): canceled", top, topTask.ID))
	f.run("show", durable).want(0, "orphaned by", "its parent "+top)

	middleTask := f.task(middle)
	f.stop()
	rows := outcomeRows(t, f.dir)
	for id, want := range map[string]eventlog.Lineage{
		top:      {},
		released: {ParentID: top, ParentAgent: "helpdesk", ParentTaskID: topTask.ID},
		bottom:   {ParentID: middle, ParentAgent: "quotes", ParentTaskID: middleTask.TaskID, OrphanedBy: top},
	} {
		if got, logged := rows[id]; !logged || got.Lineage != want {
			t.Errorf("logged %+v, want %+v", got, want)
		}
	}
	execute(t, nil, "report", "--from", f.dir).want(0, "Orphans stopped: 2,")
}

func TestCommandsDoNotNeedTheTree(t *testing.T) {
	for name, c := range map[string]struct {
		answer  http.HandlerFunc
		warning string
	}{
		"an older server": {http.NotFound, ""},
		"a refusal":       {func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(http.StatusForbidden) }, "Could not look for the descendants of 1 task"},
		"no answer":       {func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, "no answer within"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, "4h")
			_, id := f.start("quotes", "--parent-agent", "helpdesk", "--parent-task-id", "91ab")
			f.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
				isTree := strings.HasSuffix(r.URL.Path, "/tree")
				if isTree {
					c.answer(rw, r)
				}
				return isTree
			})
			for _, r := range []result{f.run("show", id).want(0, "task 91ab at helpdesk"), f.run("cancel", id).want(0, "Cancelling "+id)} {
				if !strings.Contains(r.err, c.warning) || c.warning == "" && r.err != "" {
					t.Errorf("the warning is %q, want %q", r.err, c.warning)
				}
			}
			if got := f.await(id, isClosed); got.Outcome != api.OutcomeCanceled {
				t.Errorf("got %+v", got)
			}
		})
	}
}
