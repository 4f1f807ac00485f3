package events

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/lambda"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/aws/lambdafn/recorder"
	"github.com/useby/useby/internal/aws/lambdafn/register"
	"github.com/useby/useby/internal/aws/lambdafn/sweeper"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/internal/local/logfolder"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// The task that the samples are about.
const taskID = "0b9f3c1e-6f0a-4f0e-9a57-2f1d6c7b8a90"

var (
	id         = task.ID("quotes", "", taskID)
	registered = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
)

// world is the three handlers, on the embedded store and a sample agent, with the
// event that one of them is to get. It is their clock and alarm clock too.
type world struct {
	event                       []byte
	register, sweeper, recorder lambda.Handler

	now    time.Time
	store  *bolt.Store
	logs   string
	remote *sampleagent.Task
}

func newWorld(t *testing.T, event []byte) *world {
	quotes, err := sampleagent.Start(sampleagent.Options{})
	must(t, err)
	t.Cleanup(quotes.Close)
	cfg, err := config.Parse("useby.yaml", []byte("agents:\n  quotes:\n    url: "+quotes.URL+"\n    policy: fresh\n"))
	must(t, err)

	w := &world{event: event, now: registered, logs: t.TempDir()}
	w.remote, err = quotes.NewTask(t.Context(), sampleagent.Script{})
	must(t, err)
	w.store, err = bolt.Open(filepath.Join(t.TempDir(), "tasks"))
	must(t, err)
	t.Cleanup(func() { must(t, w.store.Close()) })

	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	tasks := store.NewTasks(w.store, w, w, log)
	pool := agent.New(cfg.Agents, agent.Options{Now: w.Now})
	agents := alias{Agents: pool, actual: w.remote.ID}
	w.register = lambda.NewHandler(register.New(httpapi.New(control.New(cfg, tasks, w, log), log)))
	w.sweeper = lambda.NewHandler(sweeper.New(sweep.New(tasks, agents, w, log), adopt.New(cfg, tasks, pool, w, log), cfg, log))
	w.recorder = lambda.NewHandler(recorder.New(logfolder.Bucket(w.logs), w, log))
	return w
}

func (w *world) Now() time.Time { return w.now }

func (w *world) SleepUntil(_ context.Context, t time.Time) error {
	if t.After(w.now) {
		w.now = t.UTC()
	}
	return nil
}

func (*world) Schedule(context.Context, store.Wakeup) error { return nil }

// seed stores the samples' task, with its next look at its deadline.
func (w *world) seed(t *testing.T) { seed(t, w.store) }

func seed(t *testing.T, in store.Store) {
	t.Helper()
	r, err := task.New(api.Registration{Agent: "quotes", TaskID: taskID, Policy: "fresh"}, policy.Builtin()["fresh"], "", "nonce", registered)
	must(t, err)
	r.Due = r.UsefulBy
	must(t, in.Save(t.Context(), r))
}

func (w *world) task(t *testing.T) api.Task {
	t.Helper()
	r, err := w.store.Get(t.Context(), id)
	must(t, err)
	return taskview.Of(r)
}

func (w *world) wantExpired(t *testing.T) {
	t.Helper()
	want(t, "outcome", w.task(t).Outcome, api.OutcomeExpired)
	want(t, "the state at the agent", w.remote.State(), api.StateCanceled)
}

func invoke(t *testing.T, handler lambda.Handler, event []byte) string {
	t.Helper()
	reply, err := handler.Invoke(t.Context(), event)
	must(t, err)
	return strings.TrimSpace(string(reply))
}

// alias lets the samples' task id stand for the one that the agent made up.
type alias struct {
	sweep.Agents
	sweep.Session
	actual string
}

func (a alias) Open(ctx context.Context, name string, urgent bool) (line sweep.Session, err error) {
	a.Session, err = a.Agents.Open(ctx, name, urgent)
	return a, err
}

func (a alias) GetTask(ctx context.Context, ref sweep.TaskRef) (task.Snapshot, *task.Fault) {
	ref.TaskID = strings.Replace(ref.TaskID, taskID, a.actual, 1)
	return a.Session.GetTask(ctx, ref)
}

func (a alias) CancelTask(ctx context.Context, ref sweep.TaskRef, why sweep.CancelReason) (task.Snapshot, *task.Fault) {
	ref.TaskID = strings.Replace(ref.TaskID, taskID, a.actual, 1)
	return a.Session.CancelTask(ctx, ref, why)
}
