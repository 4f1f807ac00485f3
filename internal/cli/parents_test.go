package cli

import (
	"fmt"
	"net/http"
	"regexp"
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
	preview := f.run("show", top).want(0, "\n2 descendants would be cancelled if this task were stopped.", "\n2 open descendants would not follow").out
	for id, mark := range map[string]string{middle: ", follows", bottom: ", follows", durable: ", does not follow", released: "released"} {
		if !regexp.MustCompile(id + ".*" + mark + "\n").MatchString(preview) {
			t.Errorf("%s is not marked %q in:\n%s", id, mark, preview)
		}
	}
	f.run("cancel", top).want(0, "\n2 descendants will follow", "\n2 open descendants will not follow")
	f.await(bottom, isClosed)
	f.await(durable, func(t api.Task) bool { return t.Attention != "" })
	f.run("show", bottom).want(0, "by the orphaned clock", "stopped by", fmt.Sprintf("its ancestor %s (task %s at helpdesk): canceled", top, topTask.ID))
	f.run("show", durable).want(0, "orphaned by", "its parent "+top)
	if out := f.run("show", top).want(0).out; strings.Contains(out, "stop of this task") {
		t.Errorf("a preview for a closed task:\n%s", out)
	}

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

func TestResumeCountsDescendants(t *testing.T) {
	f := newFixture(t, "4m")
	f.run("pause", "quotes").want(0)
	_, overdue := f.start("quotes", "--created-at", minutesAgo(5))
	_, childless := f.start("quotes", "--created-at", minutesAgo(5))
	_, child := f.start("helpdesk", "--parent", overdue)
	f.start("helpdesk", "--parent", child)
	f.start("helpdesk", "--parent", child, "--policy", "durable")
	r := f.runWith(typing("n\n"), "resume", "quotes").want(exitFailed, "allows 2 overdue tasks", "Resume?")
	if before, _, _ := strings.Cut(r.err, "Resume?"); !strings.Contains(before, "\n2 descendants will follow") || !strings.Contains(before, "\n1 open descendant will not") {
		t.Errorf("before the prompt:\n%s", before)
	}

	f.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		hangs := strings.HasSuffix(r.URL.Path, childless+"/tree")
		if hangs {
			<-r.Context().Done()
		}
		return hangs
	})
	f.run("resume", "quotes").want(exitFailed, "no answer within", "At least 2 descendants will follow", "add --yes")
}

func TestReapplyWarnsOfOrphans(t *testing.T) {
	f := newFixture(t, "4h")
	_, top := f.start("quotes")
	_, first := f.start("quotes", "--parent", top, "--policy", "durable")
	_, second := f.start("quotes", "--parent", top, "--policy", "durable")
	if got := f.run("reapply", "--parent", top, "--to", "orders").want(exitFailed).err; strings.Contains(got, "orphan") {
		t.Errorf("while the parent lives: %s", got)
	}
	f.run("cancel", top).want(0)
	for _, id := range []string{first, second} {
		f.await(id, func(t api.Task) bool { return !t.OrphanedAt.IsZero() })
	}
	f.run("reapply", "--parent", top, "--to", "orders").want(exitFailed, "You chose 2 orphans", "its descendants follow", "add --apply")
	f.run("reapply", first, second).want(0, "You chose 2 orphans")
	decode[api.Task](f.run("reapply", first, "--to", "orders", "--json").want(0, "You chose 1 orphan,"))
	f.run("reapply", "--help").want(0, "Take care with an orphan")
}

func TestALeafBelowManyAncestorsHasNoDescendants(t *testing.T) {
	f := newFixture(t, "4h")
	var chain strings.Builder
	for i := range api.MaxAncestors + 2 {
		fmt.Fprintf(&chain, `{"agent": "quotes", "taskId": "%d", "parent": {"agent": "quotes", "taskId": "%d"}}`+"\n", i, i+1)
	}
	f.runWith(piping(strings.NewReader(chain.String())), "register", "--file", "-").want(0)
	leaf := task.ID("quotes", "", "0")
	if out := f.run("show", leaf).want(0, "At least 97 more ancestors").out + f.run("cancel", leaf).want(0).out; strings.Contains(out, "descendant") {
		t.Errorf("got:\n%s", out)
	}
}

func TestPoliciesSayOnceWhatHappensToAnOrphan(t *testing.T) {
	f := newFixture(t, "4h")
	for _, r := range []result{f.run("policies"), check(t, "policies: {p: {clocks: {}}}")} {
		r.want(0, "a task is cancelled as soon as its parent is stopped", "A durable policy escalates it instead")
		if strings.Count(r.out, "orphaned clock") != 1 || strings.Contains(r.out, "only watches") {
			t.Errorf("got:\n%s", r.out)
		}
	}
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
