package control

import (
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/testkit/simulation/memstore"
	"github.com/useby/useby/shared/api"
)

const clocksConfig = `
agents:
  a: {url: 'https://a.example.com'}
  renders: {url: 'https://b.example.com', policy: durable}
  private: {url: 'https://c.example.com', callers: [owner]}
policies:
  long: {clocks: {ttl: 2h}}
  short: {clocks: {ttl: 1m}}
  warns: {clocks: {ttl: {limit: 1m, then: [escalate: 5m, cancel]}}}
  trial: {shadow: true, clocks: {ttl: 1m}}
  patient: {clocks: {orphaned: 1d}}
`

// clocksFixture is one task, ten minutes old, on a clock that stands still.
type clocksFixture struct {
	wallclock.System
	*Control
	t   *testing.T
	now time.Time
	id  string
}

func (f *clocksFixture) Now() time.Time { return f.now }

func (f *clocksFixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func newClocksFixture(t *testing.T, agent, policyName string, change func(*task.Record, task.Time)) *clocksFixture {
	f := &clocksFixture{t: t, now: time.Date(2030, 1, 2, 0, 0, 0, 0, time.UTC)}
	cfg, err := config.Parse("useby.yaml", []byte(clocksConfig))
	f.check(err)
	log := slog.New(slog.DiscardHandler)
	f.Control = New(cfg, store.NewTasks(memstore.New(), noWakeups{}, f, log), f, log)

	reg := api.Registration{Agent: agent, TaskID: "t", Policy: policyName, Parent: &api.Parent{Agent: "a", TaskID: "parent"}}
	r, err := task.New(reg, cfg.Policies[policyName], "sender", "nonce", f.now)
	f.check(err)
	f.id, f.now = r.ID, f.now.Add(10*time.Minute)
	if r.Due = task.At(f.now.Add(time.Minute)); change != nil {
		change(r, task.At(f.now))
	}
	f.check(f.tasks.Save(t.Context(), r))
	return f
}

func (f *clocksFixture) stored() *task.Record {
	r, err := f.tasks.Get(f.t.Context(), f.id)
	f.check(err)
	return r
}

func TestAPreviewShowsWhatAReapplyThenDoes(t *testing.T) {
	const none = time.Duration(-1)
	orphan := func(r *task.Record, now task.Time) {
		r.ParentStop = task.ParentStop{At: now.Add(-task.Minute), State: api.StateCanceled}
	}
	for name, c := range map[string]struct {
		from, to string
		change   func(*task.Record, task.Time)
		cancelIn time.Duration
	}{
		"the same policy":            {"long", "long", nil, 110 * time.Minute},
		"a shorter limit":            {"long", "short", nil, -9 * time.Minute},
		"a warning that starts now":  {"long", "warns", nil, 5 * time.Minute},
		"leaving shadow":             {"trial", "short", nil, -9 * time.Minute},
		"entering shadow":            {"long", "trial", nil, none},
		"leaving durable":            {"durable", "long", nil, 110 * time.Minute},
		"an orphan loses its limit":  {"patient", "long", orphan, -time.Minute},
		"an orphan leaving durable":  {"durable", "default", orphan, -time.Minute},
		"an orphan entering durable": {"patient", "durable", orphan, none},
	} {
		t.Run(name, func(t *testing.T) {
			f := newClocksFixture(t, "a", c.from, c.change)
			before := f.stored()
			preview, err := f.Clocks(t.Context(), f.id, api.ClocksQuery{Policy: c.to})
			f.check(err)
			if after := f.stored(); !reflect.DeepEqual(after, before) {
				t.Fatalf("the preview changed the task to %+v", after)
			}

			var want time.Time
			if c.cancelIn != none {
				want = f.now.Add(c.cancelIn)
			}
			reapplied, err := f.Reapply(t.Context(), f.id, api.Reapplication{Policy: c.to})
			f.check(err)
			if !preview.CancelAt.Equal(want) || !reapplied.CancelAt.Equal(want) {
				t.Errorf("cancelAt is %s in the preview and %s after the reapply, want %s", preview.CancelAt, reapplied.CancelAt, want)
			}
			after, err := f.Clocks(t.Context(), f.id, api.ClocksQuery{})
			f.check(err)
			if !reflect.DeepEqual(preview, after) || after.Policy != c.to || !after.At.Equal(f.now) {
				t.Errorf("the preview was %+v, and the clocks are %+v", preview, after)
			}
		})
	}
}

func TestAPreviewFailsAsAReapplyWould(t *testing.T) {
	for name, c := range map[string]struct {
		agent, from, to string
		change          func(*task.Record, task.Time)
	}{
		"an unknown policy":      {"a", "long", "shrot", nil},
		"a durable agent":        {"renders", "durable", "short", nil},
		"another caller's agent": {"private", "long", "short", nil},
		"a closed task":          {"a", "long", "short", func(r *task.Record, now task.Time) { r.Release(task.Request{At: now}) }},
		"a cancel in flight": {"a", "short", "long", func(r *task.Record, now task.Time) {
			next, _ := task.Decide(r, task.Look{Began: now, At: now, Snapshot: task.Snapshot{State: api.StateWorking}}, task.Facts{Lease: task.Minute})
			*r = *next
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newClocksFixture(t, c.agent, c.from, c.change)
			_, got := f.Clocks(t.Context(), f.id, api.ClocksQuery{Policy: c.to})
			_, want := f.Reapply(t.Context(), f.id, api.Reapplication{Policy: c.to})
			if got == nil || fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
				t.Errorf("the preview gave %#v, and the reapply %#v", got, want)
			}
		})
	}
}

func TestOnlyAnAgentsCallersSeeItsClocks(t *testing.T) {
	f := newClocksFixture(t, "private", "long", nil)
	_, err := f.For("owner").Clocks(t.Context(), f.id, api.ClocksQuery{})
	f.check(err)
	_, err = f.For("other").Clocks(t.Context(), f.id, api.ClocksQuery{})
	if _, hidden := errors.AsType[*NotFound](err); !hidden {
		t.Errorf("got %v, want a NotFound", err)
	}
}
