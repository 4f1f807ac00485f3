package adopt_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const configuration = `
agents: {a: {url: "https://a.example.com", policy: brief, adopt: {every: 5m}}}
policies: {brief: {retention: 1s, clocks: {ttl: 1h}}}
`

// fixture plays the clock, and an agent that takes a second over each page.
type fixture struct {
	*testing.T
	wallclock.System
	now     time.Time
	store   *bolt.Store
	config  *config.Config
	tasks   *store.Tasks
	control *control.Control

	working, finished int
	tenant            string
	err               error
	pages             int
	// limit, if set, is the last of those pages that the agent's rate limit lets through.
	limit int
}

func newFixture(t *testing.T, working int) *fixture {
	f := &fixture{T: t, now: time.Now(), working: working}
	var err error
	f.store, err = bolt.Open(filepath.Join(t.TempDir(), "db"))
	f.check(err)
	t.Cleanup(func() { f.store.Close() })
	f.config, err = config.Parse("useby.yaml", []byte(configuration))
	f.check(err)
	f.tasks = store.NewTasks(f.store, f, f, slog.New(slog.DiscardHandler))
	f.control = control.New(f.config, f.tasks, f, slog.New(slog.DiscardHandler))
	return f
}

func (f *fixture) Now() time.Time                               { return f.now }
func (f *fixture) Schedule(context.Context, store.Wakeup) error { return nil }

func (f *fixture) ListTasks(_ context.Context, _ string, state api.State, token string) (page adopt.Page, err error) {
	f.now, f.pages = f.now.Add(time.Second), f.pages+1
	if f.limit > 0 && f.pages > f.limit {
		return page, agent.Throttled{Fault: &task.Fault{Kind: task.FaultUnreachable, Text: "HTTP 429"}}
	}
	total := map[api.State]int{api.StateWorking: f.working, "": f.working + f.finished}[state]
	from, _ := strconv.Atoi(token)
	for i := from; i < min(from+100, total); i++ {
		page.Tasks = append(page.Tasks, adopt.Listed{TaskID: strconv.Itoa(i), Tenant: f.tenant})
	}
	if from+100 < total {
		page.Next = strconv.Itoa(from + 100)
	}
	return page, f.err
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// invoke is one scheduled invocation, in a new process, with 50 seconds to work in.
func (f *fixture) invoke() *api.Adoption {
	f.Helper()
	ctx, stop := context.WithDeadline(f.Context(), f.now.Add(time.Hour+50*time.Second))
	defer stop()
	f.check(adopt.New(f.config, f.tasks, f, f, slog.New(slog.DiscardHandler)).Run(ctx, time.Hour))
	agents, err := f.control.Agents(ctx)
	f.check(err)
	return agents.Agents[0].Adoption
}

func (f *fixture) get(taskID string) api.Task {
	f.Helper()
	t, err := f.control.Get(f.Context(), task.ID("a", "", taskID))
	f.check(err)
	return t
}

func TestTwentyThousandTasksAcrossInvocations(t *testing.T) {
	f := newFixture(t, 20_000)
	invocations := 1
	for f.invoke() == nil {
		invocations++
	}
	result := f.invoke()
	if result.Open != 20_000 || result.Adopted != 20_000 || invocations != 4 || f.pages != 203 {
		t.Errorf("%+v after %d invocations and %d pages; want all, in 4 and 203", result, invocations, f.pages)
	}
	if got := f.get("19999"); !got.Adopted || got.Policy != "brief" || got.History[0].Caller != "adoption" {
		t.Errorf("the last task is %+v", got)
	}
}

func TestARateLimitDoesNotRestartAPass(t *testing.T) {
	f := newFixture(t, 1_000)
	var result *api.Adoption
	for range 5 {
		f.now, f.limit = f.now.Add(10*time.Minute), f.pages+3
		result = f.invoke()
	}
	if result == nil || result.Adopted != 1_000 || result.Open != 1_000 || result.Problem != "" {
		t.Errorf("at three pages a run, adoption = %+v; want all", result)
	}
}

func TestAPassThatStaysStalledEnds(t *testing.T) {
	f := newFixture(t, 1_000)
	f.limit = 3
	for range 2 {
		if result := f.invoke(); result != nil {
			t.Fatalf("the pass gave up its place: %+v", result)
		}
		f.now = f.now.Add(8 * time.Minute)
	}
	if result := f.invoke(); result == nil || result.Adopted != 200 || !strings.Contains(result.Problem, "429") {
		t.Errorf("adoption = %+v, want 200 tasks and the problem", result)
	}
}

func TestAReleaseIsRememberedWhileTheTaskIsListed(t *testing.T) {
	f := newFixture(t, 2)
	f.check(f.control.Register(t.Context(), api.Registration{Agent: "a", TaskID: "0"}).Err)
	if result := f.invoke(); result.Open != 2 || result.Adopted != 1 {
		t.Fatalf("adoption = %+v, want one of two", result)
	}
	for _, id := range []string{"0", "1"} {
		_, err := f.control.Release(t.Context(), f.get(id).ID, "")
		f.check(err)
	}
	for range 20 {
		f.now = f.now.Add(10 * 24 * time.Hour)
		f.check(f.store.Expire(t.Context(), task.At(f.now)))
		if result := f.invoke(); result.Adopted != 0 {
			t.Fatalf("a released task was adopted again: %+v", result)
		}
	}
	f.check(f.store.Expire(t.Context(), task.At(f.now).Add(31*task.Day)))
	if _, err := f.control.Get(t.Context(), task.ID("a", "", "0")); err == nil {
		t.Error("the release is kept though the task is no longer listed")
	}
}

func TestARegistrationReplacesAnAdoptedPolicy(t *testing.T) {
	f := newFixture(t, 1)
	f.invoke()
	reg := api.Registration{Agent: "a", TaskID: "0", Policy: "default", TTL: policy.Duration(5 * time.Hour)}
	result := f.control.Register(t.Context(), reg)
	f.check(result.Err)
	f.now = f.now.Add(time.Hour)
	f.invoke()

	got := f.get("0")
	if !result.Created || got.Adopted || got.Policy != "default" || got.Deadline.At.Sub(got.CreatedAt) != 5*time.Hour || len(got.History) != 2 {
		t.Errorf("created = %t, and the task is %+v", result.Created, got)
	}
	if again := f.control.Register(t.Context(), reg); again.Created || again.Err != nil {
		t.Errorf("a repeat = %+v", again)
	}
}

func TestProblemsAreSaid(t *testing.T) {
	for want, prepare := range map[string]func(*fixture){
		"has no ListTasks":               func(f *fixture) { f.err = adopt.ErrNoListTasks },
		"ListTasks failed: it timed out": func(f *fixture) { f.err = &task.Fault{Text: "it timed out"} },
		"ListTasks failed: it is down":   func(f *fixture) { f.err = &task.Fault{Kind: task.FaultUnreachable, Text: "it is down"} },
		"shows this credential no tasks": func(*fixture) {},
		`set the same "tenant"`:          func(f *fixture) { f.working, f.tenant = 1, "acme" },
		"":                               func(f *fixture) { f.finished = 1 },
	} {
		f := newFixture(t, 0)
		prepare(f)
		if got := f.invoke(); !strings.Contains(got.Problem, want) || (want == "") != (got.Problem == "") || got.Adopted != 0 {
			t.Errorf("adoption = %+v, want the problem %q", got, want)
		}
	}
}
