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

// fixture is a sweeper on a real store. It plays the clock, the wake-up queue and the
// agent, so that a test can act at an exact point of a step.
type fixture struct {
	*testing.T
	store.Store
	control *control.Control
	sweeper *sweep.Sweeper
	tasks   *store.Tasks

	mu      sync.Mutex
	now     time.Time
	wakeups []store.Wakeup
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
	whys   []api.CancelCause
	tokens []string
	// failedReads is how many of the next reads of a record fail.
	failedReads int
	// unreadable is the id of a record that no read gets.
	unreadable string
	// index is "stale" or "failing" while the index of children is.
	index string
	// slowOpens keeps the agent "slow" from getting a session until it is closed.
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

// wakeLast delivers the latest wake-up, on time.
func (f *fixture) wakeLast() {
	f.Helper()
	wakeup := f.wakeups[len(f.wakeups)-1]
	f.check(f.SleepUntil(f.Context(), wakeup.Due.Std()))
	f.check(f.sweeper.Wake(f.Context(), wakeup))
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

func (f *fixture) Schedule(_ context.Context, wakeup store.Wakeup) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.wakeups = append(f.wakeups, wakeup)
	return nil
}

func (f *fixture) Get(ctx context.Context, id string) (*task.Record, error) {
	if id == f.unreadable {
		return nil, errors.New("the record is damaged")
	}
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

func (f *fixture) Open(_ context.Context, agent string, _ sweep.Purpose) (sweep.Session, error) {
	if agent == "slow" {
		<-f.slowOpens
	}
	return session{f}, nil
}

type session struct{ *fixture }

func (session) Timeout() time.Duration   { return timeout }
func (s session) Tenant() (string, bool) { return s.tenant, !s.noCard }
func (session) Close()                   {}

func (s session) PushURL(id string) string {
	if !s.pushes {
		return ""
	}
	return "https://useby.example.com/v1/push/" + id
}

func (s session) SetPush(_ context.Context, ref sweep.TaskRef, _, _, token string) *task.Fault {
	s.tokens = append(s.tokens, token)
	_, fault := s.answer("push", ref)
	return fault
}

func (s session) GetTask(_ context.Context, ref sweep.TaskRef) (task.Snapshot, *task.Fault) {
	return s.answer("look", ref)
}

func (s session) CancelTask(_ context.Context, ref sweep.TaskRef, reason api.CancelCause) (task.Snapshot, *task.Fault) {
	s.mu.Lock()
	s.whys = append(s.whys, reason)
	s.mu.Unlock()
	return s.answer("cancel", ref)
}

func (s session) answer(call string, ref sweep.TaskRef) (task.Snapshot, *task.Fault) {
	defer s.happen(call)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
	if kind := s.faults[call]; kind != "" {
		return task.Snapshot{}, &task.Fault{Kind: kind, Text: "it was " + string(kind)}
	}
	if call == "cancel" || s.cancelled[ref.TaskID] {
		s.cancelled[ref.TaskID] = true
		return task.Snapshot{State: api.StateCanceled}, nil
	}
	return task.Snapshot{State: s.state}, nil
}
