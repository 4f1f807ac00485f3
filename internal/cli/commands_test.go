package cli

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/useby/useby/shared/api"
)

func TestRecoveringFromAMistypedLimit(t *testing.T) {
	w := newWorld(t, "4m")
	_, lost := w.start("quotes", "--created-at", minutesAgo(5))
	w.await(lost, isClosed)
	w.run("pause", "--all", "--reason", "4m is a typo").want(0, "Paused helpdesk.", "Paused quotes.")
	first, firstID := w.start("quotes", "--created-at", minutesAgo(5))
	second, secondID := w.start("quotes", "--created-at", minutesAgo(5))
	w.await(firstID, isHeld)
	w.await(secondID, isHeld)

	w.run("list", "--outcome", "expired").want(0, lost, "(ttl)", "1 task: 1 expired")
	w.run("show", lost).want(0, "by the ttl clock of policy orders: it outlived its ttl of 4m.", "cancel-requested")
	w.run("show", firstID).want(0, "No clock will cancel it while quotes is paused.", "cancel-held")
	w.run("agents").want(0, `"4m is a typo"`)
	w.run("resume", "quotes").want(exitFailed, firstID, secondID, "allows 2 overdue tasks to be cancelled", "add --yes")

	w.deploy("4h")
	w.run("policies").want(0, "4 hours after the task was created: cancel it.")
	w.run("show", firstID).want(0, "run useby reapply to move the task")
	w.run("reapply", "--policy", "orders").want(exitFailed, firstID, secondID, "add --apply to reapply these 2 tasks")
	if !w.task(firstID).Held {
		t.Fatal("a preview changed a task")
	}
	w.run("reapply", "--policy", "orders", "--apply").want(0, "Reapplied 2 tasks.", "cancel in 3h 5")
	w.run("resume", "--all").want(0, "No cancels are waiting.", "Resumed quotes.")
	w.run("show", secondID).want(0, "Its ttl clock runs out in 3h 5", "It will be cancelled then unless it finishes.")
	if n := len(first.Cancels()) + len(second.Cancels()); n > 0 {
		t.Errorf("%d cancels got through", n)
	}
}

func TestResumeAsks(t *testing.T) {
	w := newWorld(t, "4m")
	w.run("pause", "quotes", "helpdsk").want(exitFailed, "nothing was changed", `did you mean "helpdesk"?`)
	w.run("resume", "quotes").want(0, "quotes is not paused.")
	w.run("pause", "quotes").want(0)
	w.start("quotes", "--created-at", minutesAgo(5))
	w.start("quotes")
	paused := func() bool { return decode[api.AgentList](w.run("agents", "--json")).Agents[1].Paused }

	for _, keys := range []string{"\n", "n\n", "yesterday\n", "y", ""} {
		w.runAt(typing(keys), "resume", "quotes").want(exitFailed, "allows 1 overdue task to be cancelled", "Resume? [y/N]", "nothing was resumed")
	}
	w.runAt(piping(strings.NewReader("y\n")), "resume", "quotes").want(exitFailed, "no terminal")
	if !paused() {
		t.Fatal("resumed without a yes")
	}
	w.runAt(typing("Y\n"), "resume", "quotes").want(0, "Resumed quotes.")
	w.run("pause", "quotes").want(0)
	if got := decode[api.AgentList](w.run("resume", "quotes", "--yes", "--json").want(0)); len(got.Agents) != 1 || paused() {
		t.Errorf("got %+v", got)
	}
}

func TestAPartialChangeIsShown(t *testing.T) {
	w := newWorld(t, "4m")
	w.run("pause", "quotes").want(0)
	_, id := w.start("quotes", "--created-at", minutesAgo(5))
	w.await(id, isHeld)
	for change, words := range map[api.PauseChange]string{api.PartialPause: "partly paused", api.PartialResume: "partly resumed"} {
		w.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
			switch r.URL.Path {
			case "/v1/agents":
				fmt.Fprintf(rw, `{"agents": [{"name": "quotes", "partial": %q}]}`, change)
			case "/v1/agents/quotes/pause":
				rw.Header().Set("Retry-After", "3600")
				rw.WriteHeader(http.StatusServiceUnavailable)
			default:
				return false
			}
			return true
		})
		warning := fmt.Sprintf("The %s of quotes is incomplete", change)
		w.run("agents").want(0, words, warning)
		w.run("agents", "--json").want(0, fmt.Sprintf(`"partial": %q`, change))
		w.run("show", id).want(0, warning)
		w.run("pause", "quotes").want(exitFailed, warning)
		w.run("resume", "quotes").want(exitFailed, words, "allows 1 overdue task to be cancelled")
	}
	w.run("resume", "quotes", "--yes").want(0, "Resumed quotes.")
}

func TestOneTask(t *testing.T) {
	w := newWorld(t, "4h")
	task, id := w.start("helpdesk", "--useful-by", "2100-01-01 09:00:00+01:00", "--label", "a=b=c", "--label", "d=1,2",
		"--context-id", "ctx", "--reference", "r,1", "--header", "X-Session=s")
	got := w.task(id)
	if !got.UsefulBy.Equal(time.Date(2100, 1, 1, 8, 0, 0, 0, time.UTC)) || got.ContextID != "ctx" ||
		!reflect.DeepEqual(got.Labels, map[string]string{"a": "b=c", "d": "1,2"}) || !reflect.DeepEqual(got.ReferenceTaskIDs, []string{"r,1"}) {
		t.Errorf("registered %+v", got)
	}
	named := func(args ...string) result {
		return w.run(append(args, "--agent", "helpdesk", "--task-id", task.ID)...)
	}

	named("register").want(0, "Already registered as "+id)
	named("register", "--ttl", "1m").want(exitFailed, "already registered with")
	named("renew", "--for", "10 minutes", "--reason", "a large order").want(0, "Renewed "+id)
	named("reapply", "--to", "orders").want(0, "Reapplied "+id)
	named("release", "--reason", "50% & more").want(0, "Released "+id, `"50% & more"`)
	named("register").want(0, "Registered "+id)
	named("cancel", "--reason", "the customer left").want(0, "Cancelling "+id)
	w.await(id, isClosed)
	named("show").want(0, "on request", `"the customer left"`)
	named("release").want(exitFailed, "too late", "canceled")
	named("renew", "--for", "1h", "--reason", "x").want(exitFailed, "closed")
	w.run("show", task.ID).want(exitFailed, "give it with --agent and --task-id")
	w.run("show", "--agent", "quotes", "--task-id", task.ID).want(exitFailed, "has no task")
}

func TestATaskThatTwoTenantsHaveIsNotGuessed(t *testing.T) {
	w := newWorld(t, "4h")
	name := []string{"--agent", "quotes", "--task-id", "7"}
	w.run(append([]string{"register", "--tenant", "a"}, name...)...).want(0)
	w.run(append([]string{"register", "--tenant", "b"}, name...)...).want(0)
	w.run(append([]string{"cancel"}, name...)...).want(exitFailed, "add --tenant")
	if got := decode[api.Task](w.run(append([]string{"release", "--json", "--tenant", "b"}, name...)...).want(0)); got.Tenant != "b" {
		t.Errorf("released %+v", got)
	}
}

func TestABulkChangeGoesOnPastAFailure(t *testing.T) {
	w := newWorld(t, "4h")
	_, closed := w.start("quotes")
	w.run("release", closed).want(0)
	_, forbidden := w.start("quotes")
	finishing, finished := w.start("quotes")
	_, renewed := w.start("quotes")
	_, other := w.start("helpdesk")

	direct := *w
	w.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		switch r.URL.Path {
		case "/v1/tasks/" + forbidden + "/renew":
			rw.WriteHeader(http.StatusForbidden)
			return true
		case "/v1/tasks/" + finished + "/renew":
			if err := finishing.Set(r.Context(), api.StateCompleted, ""); err != nil {
				t.Error(err)
			}
			direct.await(finished, isClosed)
		}
		return false
	})
	got := decode[report](w.run("renew", "--agent", "quotes", "--for", "1d", "--reason", "outage", "--apply", "--json").want(exitFailed, "1 of 3 tasks failed"))
	if len(got.Tasks) != 1 || got.Tasks[0].ID != renewed || got.Tasks[0].Renewals != 1 || w.task(other).Renewals != 0 ||
		len(got.Failures) != 1 || got.Failures[0].ID != forbidden || !reflect.DeepEqual(got.Finished, []string{finished}) {
		t.Errorf("got %+v", got)
	}

	terminal := func(c *console) { c.err.width = 80 }
	w.runAt(terminal, "release", "--agent", "helpdesk").want(0, "█ 1 of 1", "Released 1 task.")
	w.run("release", "--agent", "helpdesk").want(0, "No open tasks match.")
}

func TestRegisteringAFile(t *testing.T) {
	w := newWorld(t, "4h")
	register := func(lines string) result { return w.runAt(piping(strings.NewReader(lines)), "register", "--file", "-") }
	const good = `{"agent": "quotes", "taskId": "0", "usefulBy": "2100-01-01 00:00:00Z"}` + "\r\n"
	for line, want := range map[string]string{
		`{"agent": "quotes", "taskId": "1", "tll": "90s"}`:                      "tll: unknown field",
		`{"agent": "quotes", "taskId": "1", "ttl": 90}`:                         "ttl: 90 is a number with no unit",
		`{"agent": "quotes", "taskId": "1", "ttl": "4h", "ttl": "4m"}`:          "twice",
		`{"agent": "quotes", "taskId": "1", "usefulBy": "2100-01-01T00:00:00"}`: "has no time zone",
		`{"agent": "quotes", "taskId": "1", "TTL": "4m"}`:                       `did you mean "ttl"?`,
		`{"agent": "quotes", "taskId": "1\ud800"}`:                              "half of a surrogate pair",
		`{"agent": "quotes", "taskId": "1"} {}`:                                 "one JSON object",
	} {
		register(good+line).want(exitFailed, "standard input:2: ", want, "nothing was registered")
	}
	w.run("list").want(0, "No tasks yet.")

	lines := "\ufeff" + good + "\n" + `{"agent": "quots", "taskId": "1"}` + "\n"
	for i := range api.MaxBatch {
		lines += fmt.Sprintf(`{"agent": "quotes", "taskId": "%d"}`+"\n", i+1)
	}
	register(lines).want(exitFailed, `standard input:3: `, `did you mean "quotes"?`, "Registered 101 tasks.", "1 of 102 tasks failed")
	register(good).want(0, "1 task had been registered already.")
	if got := decode[api.TaskList](w.run("list", "--json", "--limit", "7")); len(got.Tasks) != 7 {
		t.Errorf("listed %d tasks", len(got.Tasks))
	}
}

func TestRunningAFileAgain(t *testing.T) {
	w := newWorld(t, "4h")
	register := func(lines string, flags ...string) result {
		return w.runAt(piping(strings.NewReader(lines)), append([]string{"register", "--file", "-"}, flags...)...)
	}
	const lines = `{"agent": "quotes", "taskId": "released", "ttl": "1h"}
{"agent": "quotes", "taskId": "reapplied", "policy": "orders"}
{"agent": "quotes", "taskId": "same", "ttl": "1h"}
`
	first := decode[api.BatchResults](register(lines, "--json").want(0)).Results
	released := first[0].Task.ID
	w.run("release", released).want(0)
	w.run("reapply", first[1].Task.ID, "--to", "durable").want(0)

	register(lines).want(0, "standard input:1: left alone: it was released", "Registered 0 tasks.",
		"2 tasks had been registered already.", "Left alone 1 task that")
	edited := strings.ReplaceAll(lines, "1h", "2h")
	got := decode[api.BatchResults](register(edited, "--json").want(exitFailed,
		"standard input:1: left alone", "standard input:3: the task is already registered with a ttl of 1h", "1 of 3 tasks failed")).Results
	if got[0].Status != http.StatusOK || got[0].Task.Outcome != api.OutcomeReleased || got[2].Status != http.StatusConflict || got[2].Error.Field != "ttl" {
		t.Errorf("got %+v", got)
	}
	// A line that says once has asked for no conflict.
	register(`{"agent": "quotes", "taskId": "same", "ttl": "2h", "once": true}`).want(0, "standard input:1: left alone: the task is already registered with")
	one := []string{"register", "--once", "--agent", "quotes", "--task-id"}
	w.run(append(one, "released")...).want(0, "Left alone", "no longer watches it")
	w.run(append(one, "same", "--ttl", "2h")...).want(exitFailed, "already registered with")
	if isOpen(w.task(released)) {
		t.Fatal("a repeat undid the release")
	}

	register(lines, "--once=false").want(0, "Registered 1 task.")
	if !isOpen(w.task(released)) {
		t.Error("the released task is not watched again")
	}
}

func TestOthersTextCannotCommandTheTerminal(t *testing.T) {
	w := newWorld(t, "4h")
	const hostile = "x\x1b[2J\r\n\u009b\u202e\U000e0001y"
	harmless := func(r result) {
		t.Helper()
		printed := r.out + r.err
		if strings.ContainsFunc(printed, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) || !strings.Contains(printed, `[2J\r\n`) {
			t.Errorf("printed %q", printed)
		}
	}
	harmless(w.run("register", "--agent", "quotes", "--task-id", hostile, "--label", hostile+"="+hostile, "--context-id", hostile).want(0))
	w.run("pause", "quotes", "--reason", hostile).want(0)
	for _, args := range [][]string{
		{"renew", "--agent", "quotes", "--for", "1h", "--reason", hostile},
		{"show", "--agent", "quotes", "--task-id", hostile},
		{"list"}, {"list", "--json"}, {"agents"}, {"resume", "quotes"}, {"list", "--agent", hostile}, {"list", "--" + hostile},
	} {
		harmless(w.run(args...))
	}
	if got := decode[api.TaskList](w.run("list", "--json")).Tasks[0].TaskID; got != hostile {
		t.Errorf("JSON changed the id to %q", got)
	}
}

func TestAMistakenCommandChangesNothing(t *testing.T) {
	w := newWorld(t, "4h")
	_, id := w.start("quotes")
	for want, args := range map[string][]string{
		"--agent: is empty":               {"release", "--agent", "", "--phase", "watching", "--apply"},
		"--agent: is given twice":         {"release", "--agent", "helpdesk", "--agent", "quotes"},
		"no tasks selected to release":    {"release", "--apply"},
		"only closed tasks":               {"release", "--state", "completed"},
		"not both":                        {"cancel", id, "--agent", "helpdesk"},
		"name the task":                   {"cancel", "--agent", "quotes"},
		`unexpected argument "b"`:         {"cancel", id, "--reason", "a", "b"},
		"use --to":                        {"reapply", id, "--policy", "fresh"},
		"--for and --reason are required": {"renew", id, "--for", "1h"},
		"write 10s, 10m":                  {"renew", id, "--for", "10", "--reason", "x"},
		"has no time zone":                {"register", "--useful-by", "2100-01-01 09:00:00"},
		"--file cannot be combined":       {"register", "--file", "-", "--ttl", "1m"},
		`did you mean "canceled"`:         {"list", "--outcome", "cancelled"},
		`did you mean "--task-id"`:        {"show", "--taskId", "7"},
		"names or --all":                  {"pause"},
	} {
		w.run(args...).want(exitMisused, want)
	}
	w.run("register", "--agent", "quotes", "--task-id", "caf\xe9").want(exitFailed, "is not UTF-8")
	w.run("release", "--agent", "qoutes", "--apply").want(exitFailed, `did you mean "quotes"?`)
	w.run("list", "--policy", "order").want(exitFailed, `did you mean "orders"?`)
	w.run("list", "--agent", "quotes", "--policy", "fresh").want(0, "No tasks match.")
	execute(t, nil, "lsit").want(exitMisused, `did you mean "list"?`)
	execute(t, nil, "list", "--api", "").want(exitMisused, "USEBY_API")
	if got := w.task(id); got.Phase != api.PhaseWatching || got.Renewals != 0 || got.Policy != "orders" {
		t.Errorf("the task is now %+v", got)
	}
}

func TestCompletion(t *testing.T) {
	w := newWorld(t, "4h")
	_, id := w.start("quotes")
	for want, args := range map[string][]string{
		"quotes\t":         {"pause", "--api", w.api, "q"},
		"orders\t":         {"register", "--api", w.api, "--agent", "quotes", "--label", "a=b", "--policy", "or"},
		id + "\tquotes":    {"show", "--api", w.api, ""},
		"input-required\n": {"list", "--state", ""},
	} {
		execute(t, nil, append([]string{"__complete"}, args...)...).want(0, want)
	}
}
