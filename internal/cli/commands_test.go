package cli

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
)

func TestRecoveringFromAMistypedLimit(t *testing.T) {
	f := newFixture(t, "4m")
	_, lost := f.start("quotes", "--created-at", minutesAgo(5))
	f.await(lost, isClosed)
	f.run("pause", "--all", "--reason", "4m is a typo").want(0, "Paused helpdesk.", "Paused quotes.")
	first, firstID := f.start("quotes", "--created-at", minutesAgo(5))
	second, secondID := f.start("quotes", "--created-at", minutesAgo(5))
	f.await(firstID, isHeld)
	f.await(secondID, isHeld)

	f.run("list", "--outcome", "expired").want(0, lost, "(ttl)", "1 task: 1 expired")
	f.run("show", lost).want(0, "by the ttl clock of policy orders: it outlived its ttl of 4m.", "cancel-requested")
	f.run("show", firstID).want(0, "No clock will cancel it while quotes is paused.", "cancel-held")
	f.run("agents").want(0, `"4m is a typo"`)
	f.run("resume", "quotes").want(exitFailed, firstID, secondID, "allows 2 overdue tasks to be cancelled", "add --yes")

	f.deploy("4h")
	f.run("policies").want(0, "4 hours after the task was created: cancel it.")
	f.run("show", firstID).want(0, "run useby reapply to move the task")
	f.run("reapply", "--policy", "orders").want(exitFailed, firstID, secondID, "add --apply to reapply these 2 tasks")
	if !f.task(firstID).Held {
		t.Fatal("a preview changed a task")
	}
	f.run("reapply", "--policy", "orders", "--apply").want(0, "Reapplied 2 tasks.", "cancel in 3h 5")
	f.run("resume", "--all").want(0, "No cancels are waiting.", "Resumed quotes.")
	f.run("show", secondID).want(0, "Its ttl clock runs out in 3h 5", "It will be cancelled then unless it finishes.")
	if n := len(first.Cancels()) + len(second.Cancels()); n > 0 {
		t.Errorf("%d cancels got through", n)
	}
}

func TestResumeAsks(t *testing.T) {
	f := newFixture(t, "4m")
	f.run("pause", "quotes", "helpdsk").want(exitFailed, "nothing was changed", `did you mean "helpdesk"?`)
	f.run("resume", "quotes").want(0, "quotes is not paused.")
	f.run("pause", "quotes").want(0)
	f.start("quotes", "--created-at", minutesAgo(5))
	f.start("quotes")
	paused := func() bool { return decode[api.AgentList](f.run("agents", "--json")).Agents[1].Paused }

	for _, keys := range []string{"\n", "n\n", "yesterday\n", "y", ""} {
		f.runWith(typing(keys), "resume", "quotes").want(exitFailed, "allows 1 overdue task to be cancelled", "Resume? [y/N]", "nothing was resumed")
	}
	f.runWith(piping(strings.NewReader("y\n")), "resume", "quotes").want(exitFailed, "no terminal")
	if !paused() {
		t.Fatal("resumed without a yes")
	}
	f.runWith(typing("Y\n"), "resume", "quotes").want(0, "Resumed quotes.")
	f.run("pause", "quotes").want(0)
	if got := decode[api.AgentList](f.run("resume", "quotes", "--yes", "--json").want(0)); len(got.Agents) != 1 || paused() {
		t.Errorf("got %+v", got)
	}
}

func TestAPartialChangeIsShown(t *testing.T) {
	f := newFixture(t, "4m")
	f.run("pause", "quotes").want(0)
	_, id := f.start("quotes", "--created-at", minutesAgo(5))
	f.await(id, isHeld)
	for change, words := range map[api.PauseChange]string{api.PartialPause: "partly paused", api.PartialResume: "partly resumed"} {
		f.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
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
		f.run("agents").want(0, words, warning)
		f.run("agents", "--json").want(0, fmt.Sprintf(`"partial": %q`, change))
		f.run("show", id).want(0, warning)
		f.run("pause", "quotes").want(exitFailed, warning)
		f.run("resume", "quotes").want(exitFailed, words, "allows 1 overdue task to be cancelled")
	}
	f.run("resume", "quotes", "--yes").want(0, "Resumed quotes.")
}

func TestOneTask(t *testing.T) {
	f := newFixture(t, "4h")
	task, id := f.start("helpdesk", "--useful-by", "2100-01-01 09:00:00+01:00", "--label", "a=b=c", "--label", "d=1,2",
		"--context-id", "ctx", "--reference", "r,1", "--header", "X-Session=s")
	got := f.task(id)
	if !got.UsefulBy.Equal(time.Date(2100, 1, 1, 8, 0, 0, 0, time.UTC)) || got.ContextID != "ctx" ||
		!reflect.DeepEqual(got.Labels, map[string]string{"a": "b=c", "d": "1,2"}) || !reflect.DeepEqual(got.ReferenceTaskIDs, []string{"r,1"}) {
		t.Errorf("registered %+v", got)
	}
	named := func(args ...string) result {
		return f.run(append(args, "--agent", "helpdesk", "--task-id", task.ID)...)
	}

	named("register").want(0, "Already registered as "+id)
	named("register", "--ttl", "1m").want(exitFailed, "already registered with")
	named("renew", "--for", "10 minutes", "--reason", "a large order").want(0, "Renewed "+id)
	named("reapply", "--to", "orders").want(0, "Reapplied "+id)
	named("release", "--reason", "50% & more").want(0, "Released "+id, `"50% & more"`)
	named("register").want(0, "Registered "+id)
	named("cancel", "--reason", "the customer left").want(0, "Cancelling "+id)
	f.await(id, isClosed)
	named("show").want(0, "on request", `"the customer left"`)
	named("release").want(exitFailed, "too late", "canceled")
	named("renew", "--for", "1h", "--reason", "x").want(exitFailed, "closed")
	f.run("show", task.ID).want(exitFailed, "give it with --agent and --task-id")
	f.run("show", "--agent", "quotes", "--task-id", task.ID).want(exitFailed, "has no task")
}

func TestATaskThatTwoTenantsHaveIsNotGuessed(t *testing.T) {
	f := newFixture(t, "4h")
	name := []string{"--agent", "quotes", "--task-id", "7"}
	f.run(append([]string{"register", "--tenant", "a"}, name...)...).want(0)
	f.run(append([]string{"register", "--tenant", "b"}, name...)...).want(0)
	f.run(append([]string{"cancel"}, name...)...).want(exitFailed, "add --tenant")
	if got := decode[api.Task](f.run(append([]string{"release", "--json", "--tenant", "b"}, name...)...).want(0)); got.Tenant != "b" {
		t.Errorf("released %+v", got)
	}
}

func TestABulkChangeContinuesAfterAFailure(t *testing.T) {
	f := newFixture(t, "4h")
	_, closed := f.start("quotes")
	f.run("release", closed).want(0)
	_, forbidden := f.start("quotes")
	finishing, finished := f.start("quotes")
	_, renewed := f.start("quotes")
	_, other := f.start("helpdesk")

	direct := *f
	f.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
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
	got := decode[bulkResult](f.run("renew", "--agent", "quotes", "--for", "1d", "--reason", "outage", "--apply", "--json").want(exitFailed, "1 of 3 tasks failed"))
	if len(got.Tasks) != 1 || got.Tasks[0].ID != renewed || got.Tasks[0].Renewals != 1 || f.task(other).Renewals != 0 ||
		len(got.Failures) != 1 || got.Failures[0].ID != forbidden || !reflect.DeepEqual(got.Finished, []string{finished}) {
		t.Errorf("got %+v", got)
	}

	terminal := func(std *stdio) { std.err.width = 80 }
	f.runWith(terminal, "release", "--agent", "helpdesk").want(0, "█ 1 of 1", "Released 1 task.")
	f.run("release", "--agent", "helpdesk").want(0, "No open tasks match.")
}

func TestRegisteringAFile(t *testing.T) {
	f := newFixture(t, "4h")
	register := func(lines string) result {
		return f.runWith(piping(strings.NewReader(lines)), "register", "--file", "-")
	}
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
	f.run("list").want(0, "No tasks yet.")

	lines := "\ufeff" + good + "\n" + `{"agent": "quots", "taskId": "1"}` + "\n"
	for i := range api.MaxBatch {
		lines += fmt.Sprintf(`{"agent": "quotes", "taskId": "%d"}`+"\n", i+1)
	}
	register(lines).want(exitFailed, `standard input:3: `, `did you mean "quotes"?`, "Registered 101 tasks.", "1 of 102 tasks failed")
	register(good).want(0, "1 task had been registered already.")
	if got := decode[api.TaskList](f.run("list", "--json", "--limit", "7")); len(got.Tasks) != 7 {
		t.Errorf("listed %d tasks", len(got.Tasks))
	}
}

func TestRunningAFileAgain(t *testing.T) {
	f := newFixture(t, "4h")
	register := func(lines string, flags ...string) result {
		return f.runWith(piping(strings.NewReader(lines)), append([]string{"register", "--file", "-"}, flags...)...)
	}
	const lines = `{"agent": "quotes", "taskId": "released", "ttl": "1h"}
{"agent": "quotes", "taskId": "reapplied", "policy": "orders"}
{"agent": "quotes", "taskId": "same", "ttl": "1h"}
`
	first := decode[api.BatchResults](register(lines, "--json").want(0)).Results
	released := first[0].Task.ID
	f.run("release", released).want(0)
	f.run("reapply", first[1].Task.ID, "--to", "durable").want(0)

	register(lines).want(0, "standard input:1: left alone: it was released", "Registered 0 tasks.",
		"2 tasks had been registered already.", "Left alone 1 task that")
	edited := strings.ReplaceAll(lines, "1h", "2h")
	got := decode[api.BatchResults](register(edited, "--json").want(exitFailed,
		"standard input:1: left alone", "standard input:3: the task is already registered with a ttl of 1h", "1 of 3 tasks failed")).Results
	if got[0].Status != http.StatusOK || got[0].Task.Outcome != api.OutcomeReleased || got[2].Status != http.StatusConflict || got[2].Error.Field != "ttl" {
		t.Errorf("got %+v", got)
	}
	// A line that sets "once" itself does not fail on a conflict.
	register(`{"agent": "quotes", "taskId": "same", "ttl": "2h", "once": true}`).want(0, "standard input:1: left alone: the task is already registered with")
	one := []string{"register", "--once", "--agent", "quotes", "--task-id"}
	f.run(append(one, "released")...).want(0, "Left alone", "no longer watches it")
	f.run(append(one, "same", "--ttl", "2h")...).want(exitFailed, "already registered with")
	if explain.IsOpen(f.task(released)) {
		t.Fatal("a repeat undid the release")
	}

	register(lines, "--once=false").want(0, "Registered 1 task.")
	if !explain.IsOpen(f.task(released)) {
		t.Error("the released task is not watched again")
	}
}

func TestControlCharactersAreEscaped(t *testing.T) {
	f := newFixture(t, "4h")
	const hostile = "x\x1b[2J\r\n\u009b\u202e\U000e0001y"
	harmless := func(r result) {
		t.Helper()
		printed := r.out + r.err
		if strings.ContainsFunc(printed, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) || !strings.Contains(printed, `[2J\r\n`) {
			t.Errorf("printed %q", printed)
		}
	}
	harmless(f.run("register", "--agent", "quotes", "--task-id", hostile, "--label", hostile+"="+hostile, "--context-id", hostile).want(0))
	f.run("pause", "quotes", "--reason", hostile).want(0)
	for _, args := range [][]string{
		{"renew", "--agent", "quotes", "--for", "1h", "--reason", hostile},
		{"show", "--agent", "quotes", "--task-id", hostile},
		{"list"}, {"list", "--json"}, {"agents"}, {"resume", "quotes"}, {"list", "--agent", hostile}, {"list", "--" + hostile},
	} {
		harmless(f.run(args...))
	}
	if got := decode[api.TaskList](f.run("list", "--json")).Tasks[0].TaskID; got != hostile {
		t.Errorf("JSON changed the id to %q", got)
	}
}

func TestAMistakenCommandChangesNothing(t *testing.T) {
	f := newFixture(t, "4h")
	_, id := f.start("quotes")
	for want, args := range map[string][]string{
		"--agent: is empty":               {"release", "--agent", "", "--phase", "watching", "--apply"},
		"--agent: is given twice":         {"release", "--agent", "helpdesk", "--agent", "quotes"},
		"no tasks selected to release":    {"release", "--apply"},
		"only closed tasks":               {"release", "--state", "completed"},
		"not both":                        {"cancel", id, "--agent", "helpdesk"},
		"name the task":                   {"cancel", "--agent", "quotes"},
		`unexpected argument "b"`:         {"cancel", id, "--reason", "a", "b"},
		`unexpected argument "30m"`:       {"renew", id, "--reason", "x", "--for", "1h", "30m"},
		`unexpected argument "left"`:      {"cancel", "--reason", "customer", "left", id},
		"ids or flags":                    {"release", id, id, "--label", "a=b"},
		"--attention: takes no value":     {"release", "--agent", "quotes", "--attention=false"},
		"--cancel-within: ":               {"release", "--agent", "quotes", "--cancel-within", "0s"},
		"--label: needs NAME=VALUE":       {"release", "--agent", "quotes", "--label", ""},
		`"customer" is given twice`:       {"list", "--label", "customer=acme", "--label", "customer=bolt"},
		"which cannot be changed":         {"release", "--closed-within", "1h"},
		"no task can match":               {"list", "--open", "--outcome", "expired"},
		"use --to":                        {"reapply", id, "--policy", "fresh"},
		"--for and --reason are required": {"renew", id, "--for", "1h"},
		"write 10s, 10m":                  {"renew", id, "--for", "10", "--reason", "x"},
		"has no time zone":                {"register", "--useful-by", "2100-01-01 09:00:00"},
		"--file cannot be combined":       {"register", "--file", "-", "--ttl", "1m"},
		`did you mean "canceled"`:         {"list", "--outcome", "cancelled"},
		`did you mean "--task-id"`:        {"show", "--taskId", "7"},
		"names or --all":                  {"pause"},
	} {
		f.run(args...).want(exitUsage, want)
	}
	f.run("register", "--agent", "quotes", "--task-id", "caf\xe9").want(exitFailed, "is not UTF-8")
	f.run("release", "--agent", "qoutes", "--apply").want(exitFailed, `did you mean "quotes"?`)
	f.run("list", "--policy", "order").want(exitFailed, `did you mean "orders"?`)
	f.run("list", "--agent", "quotes", "--policy", "fresh").want(0, "No tasks match.")
	execute(t, nil, "lsit").want(exitUsage, `did you mean "list"?`)
	execute(t, nil, "list", "--api", "").want(exitUsage, "USEBY_API")
	if got := f.task(id); got.Phase != api.PhaseWatching || got.Renewals != 0 || got.Policy != "orders" {
		t.Errorf("the task is now %+v", got)
	}
}

func TestCompletion(t *testing.T) {
	f := newFixture(t, "4h")
	_, id := f.start("quotes")
	for want, args := range map[string][]string{
		"quotes\t":         {"pause", "--api", f.api, "q"},
		"orders\t":         {"register", "--api", f.api, "--agent", "quotes", "--label", "a=b", "--policy", "or"},
		id + "\tquotes":    {"show", "--api", f.api, ""},
		"input-required\n": {"list", "--state", ""},
	} {
		execute(t, nil, append([]string{"__complete"}, args...)...).want(0, want)
	}
	if out := execute(t, nil, "__complete", "show", "--api", f.api, id, "").want(0).out; strings.Contains(out, id) {
		t.Errorf("an id is offered twice:\n%s", out)
	}
}
