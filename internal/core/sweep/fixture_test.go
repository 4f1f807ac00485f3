package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/shared/api"
)

const (
	timeout       = 10 * time.Second
	configuration = `
agents: {a: {url: "https://a.example.com"}, slow: {url: "https://slow.example.com"}}
policies:
  brief: {clocks: {ttl: 1s}}
  asks: {poll: 1s, clocks: {input-required: 2s}}
  distant: {poll: 1h}
  idles: {clocks: {idle: 1m}}
  streams: {clocks: {idle: 4s, ttl: 1m}}
`
)

// fixture is a sweeper on a real store. It plays the clock, the alarm clock and the
// agent, so that a test can act at an exact point of a step.
type fixture struct {
	*testing.T
	store.Store
	control *control.Control
	sweeper *sweep.Sweeper
	tasks   *store.Tasks

	mu     sync.Mutex
	now    time.Time
	alarms []store.Wakeup
	// state is that of every task, until it is cancelled.
	state     api.State
	cancelled map[string]bool
	calls     []string
	// faults holds how each kind of call fails, if it does.
	faults map[string]task.FaultKind
	pushes bool
	tenant string
	// noCard says that the tenant could not be learned.
	noCard bool
	whys   []sweep.CancelReason
	tokens []string
	// failedReads is how many of the next reads of a record fail.
	failedReads int
	// slowOpens keeps the agent "slow" from having room until it is closed.
	slowOpens chan struct{}
	// during holds what happens, once, in the midst of a "look", "commit" or "cancel".
	during map[string]func()
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	file, err := bolt.Open(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	// The clock starts at the real time, so that a context's deadline can be set by it.
	f := &fixture{T: t, Store: file, now: time.Now(), state: api.StateWorking, cancelled: map[string]bool{}, during: map[string]func(){}}
	cfg, err := config.Parse("useby.yaml", []byte(configuration))
	f.check(err)
	log := slog.New(slog.DiscardHandler)
	f.tasks = store.NewTasks(f, f, f, log)
	f.control, f.sweeper = control.New(cfg, f.tasks, f, log), sweep.New(f.tasks, f, f, log)
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) register(taskID, policy string) string {
	f.Helper()
	result := f.control.Register(f.Context(), api.Registration{Agent: "a", TaskID: taskID, Policy: policy})
	f.check(result.Err)
	return result.Task.ID
}

func (f *fixture) task(id string) api.Task {
	f.Helper()
	t, err := f.control.Get(f.Context(), id)
	f.check(err)
	return t
}

// ringLast delivers the latest alarm, on time.
func (f *fixture) ringLast() {
	f.Helper()
	alarm := f.alarms[len(f.alarms)-1]
	f.check(f.SleepUntil(f.Context(), alarm.Due.Std()))
	f.check(f.sweeper.Wake(f.Context(), alarm))
}

func (f *fixture) want(id string, phase api.Phase, outcome api.Outcome, calls string) {
	f.Helper()
	t := f.task(id)
	if got := fmt.Sprint(f.calls); t.Phase != phase || t.Outcome != outcome || got != calls {
		f.Fatalf("got %s %q after %s\nwant %s %q after %s", t.Phase, t.Outcome, got, phase, outcome, calls)
	}
}

func (f *fixture) happen(point string) {
	f.mu.Lock()
	interruption := f.during[point]
	delete(f.during, point)
	f.mu.Unlock()
	if interruption != nil {
		interruption()
	}
}

func (f *fixture) pass(d time.Duration) { _ = f.SleepUntil(f.Context(), f.Now().Add(d)) }

func (f *fixture) Now() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.now
}

func (f *fixture) SleepUntil(_ context.Context, t time.Time) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if t.After(f.now) {
		f.now = t
	}
	return nil
}

func (f *fixture) Schedule(_ context.Context, alarm store.Wakeup) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.alarms = append(f.alarms, alarm)
	return nil
}

func (f *fixture) Get(ctx context.Context, id string) (*task.Record, error) {
	if f.failedReads > 0 {
		f.failedReads--
		return nil, errors.New("the store is unavailable")
	}
	return f.Store.Get(ctx, id)
}

func (f *fixture) SaveUnlessPaused(ctx context.Context, r *task.Record) error {
	defer f.happen("commit")
	return f.Store.SaveUnlessPaused(ctx, r)
}

func (f *fixture) Open(_ context.Context, agent string, _ bool) (sweep.Session, error) {
	if agent == "slow" {
		<-f.slowOpens
	}
	return line{f}, nil
}

type line struct{ *fixture }

func (line) Timeout() time.Duration   { return timeout }
func (l line) Tenant() (string, bool) { return l.tenant, !l.noCard }
func (line) Close()                   {}

func (l line) PushURL(id string) string {
	if !l.pushes {
		return ""
	}
	return "https://useby.example.com/v1/push/" + id
}

func (l line) SetPush(_ context.Context, ref sweep.TaskRef, _, _, token string) *task.Fault {
	l.tokens = append(l.tokens, token)
	_, fault := l.answer("push", ref)
	return fault
}

func (l line) GetTask(_ context.Context, ref sweep.TaskRef) (task.Snapshot, *task.Fault) {
	return l.answer("look", ref)
}

func (l line) CancelTask(_ context.Context, ref sweep.TaskRef, why sweep.CancelReason) (task.Snapshot, *task.Fault) {
	l.mu.Lock()
	l.whys = append(l.whys, why)
	l.mu.Unlock()
	return l.answer("cancel", ref)
}

func (l line) answer(call string, ref sweep.TaskRef) (task.Snapshot, *task.Fault) {
	defer l.happen(call)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, call)
	if kind := l.faults[call]; kind != "" {
		return task.Snapshot{}, &task.Fault{Kind: kind, Text: "it was " + string(kind)}
	}
	if call == "cancel" || l.cancelled[ref.TaskID] {
		l.cancelled[ref.TaskID] = true
		return task.Snapshot{State: api.StateCanceled}, nil
	}
	return task.Snapshot{State: l.state}, nil
}
