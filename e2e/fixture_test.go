package e2e_test

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/policy"
)

// patience only bounds a failing test, so it allows for a very busy machine.
const patience = 2 * time.Minute

// scene is one test's view of a running useby.
type scene struct {
	*testing.T
	runtime testbed.Runtime
}

func (s *scene) api() *client.Client {
	return must(client.New(s.Context(), s.runtime.URL(), client.Options{})).in(s)
}

func (s *scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// refused checks that a call got this status.
func (s *scene) refused(err error, status int) {
	s.Helper()
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Status != status {
		s.Fatalf("got %v, want status %d", err, status)
	}
}

func equal[T comparable](s testing.TB, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Fatalf("%s = %v, want %v", what, got, want)
	}
}

// await asks until the answer is yes: often at first, then less, to spare the rig.
func (s *scene) await(what string, done func() bool) {
	s.Helper()
	began := time.Now()
	for !done() {
		waited := time.Since(began)
		if waited > patience {
			s.Fatalf("gave up waiting for %s", what)
		}
		<-time.After(min(50*time.Millisecond+waited/4, 750*time.Millisecond))
	}
}

func ttl(d time.Duration) policy.Duration { return policy.Duration(d) }

// watched is a task on the agent that useby has been told about.
type watched struct {
	*sampleagent.Task
	s   *scene
	reg api.Registration
	// first is the reply to its registration.
	first api.Task
}

// begin starts a task on the agent, without registering it.
func (s *scene) begin(script sampleagent.Script, reg api.Registration) *watched {
	s.Helper()
	started := must(agent.NewTask(s.Context(), script)).in(s)
	reg.Agent, reg.TaskID, reg.ContextID = cmp.Or(reg.Agent, "main"), started.ID, started.ContextID
	return &watched{Task: started, s: s, reg: reg}
}

func (w *watched) register() *watched {
	w.s.Helper()
	var err error
	w.first, _, err = w.s.api().Register(w.s.Context(), w.reg)
	w.s.check(err)
	return w
}

// watch starts a task and registers it.
func (s *scene) watch(script sampleagent.Script, reg api.Registration) *watched {
	s.Helper()
	return s.begin(script, reg).register()
}

func (w *watched) set(state api.State, message string) {
	w.s.Helper()
	w.s.check(w.Set(w.s.Context(), state, message))
}

func (w *watched) get() api.Task {
	w.s.Helper()
	return must(w.s.api().Task(w.s.Context(), w.first.ID)).in(w.s)
}

// until waits for useby's view of the task to pass a test, which a closed one never will.
func (w *watched) until(what string, done func(api.Task) bool) (t api.Task) {
	w.s.Helper()
	w.s.await(what, func() bool {
		if t = w.get(); t.Phase == api.PhaseClosed && !done(t) {
			w.s.Fatalf("waiting for %s, the task closed: %+v", what, t)
		}
		return done(t)
	})
	return t
}

// event waits for the task's first event of a type.
func (w *watched) event(kind api.EventType) api.Event {
	w.s.Helper()
	is := func(e api.Event) bool { return e.Type == kind }
	t := w.until(string(kind), func(t api.Task) bool { return slices.ContainsFunc(t.History, is) })
	return t.History[slices.IndexFunc(t.History, is)]
}

// seenAfter waits for a successful look later than a time.
func (w *watched) seenAfter(at time.Time) api.Task {
	w.s.Helper()
	return w.until("a look after "+at.Format(time.StampMilli), func(t api.Task) bool { return t.LastLookAt.After(at) })
}

// called waits until the agent has had n more calls of a kind.
func (w *watched) called(calls func() []time.Time, n int) {
	w.s.Helper()
	n += len(calls())
	w.s.await(fmt.Sprint(n, " calls"), func() bool { return len(calls()) >= n })
}

// closes waits for the task to close and for its outcome row, and checks both.
func (w *watched) closes(want api.Outcome) (api.Task, eventlog.Outcome) {
	w.s.Helper()
	t := w.until("it to close", func(t api.Task) bool { return t.Phase == api.PhaseClosed })
	if t.Outcome != want {
		w.s.Fatalf("outcome = %s, want %s: %+v", t.Outcome, want, t)
	}
	row := w.s.outcomeRow(t.ID, t.History[len(t.History)-1].ID)
	equal(w.s, "the row's outcome", row.Outcome, want)
	return t, row
}

// outcomeRow waits for a task's row with this event id, or with any if that is
// empty. The log may hold the row more than once, but not in two forms.
func (s *scene) outcomeRow(id, eventID string) eventlog.Outcome {
	s.Helper()
	var rows []eventlog.Outcome
	s.await("the outcome row", func() bool {
		rows = must(testbed.Rows[eventlog.Outcome](s.Context(), s.runtime, eventlog.Outcomes)).in(s)
		rows = slices.DeleteFunc(rows, func(row eventlog.Outcome) bool { return row.ID != id || eventID != "" && row.EventID != eventID })
		return len(rows) > 0
	})
	for _, row := range rows {
		if !reflect.DeepEqual(row, rows[0]) {
			s.Fatalf("two outcomes for one task:\n%+v\n%+v", rows[0], row)
		}
	}
	return rows[0]
}

// eventRows waits until the log has every event of a closed task, and returns each once.
func (s *scene) eventRows(t api.Task) (rows []eventlog.Event) {
	s.Helper()
	s.await("the event rows", func() bool {
		all := must(testbed.Rows[eventlog.Event](s.Context(), s.runtime, eventlog.Events)).in(s)
		rows = nil
		for _, e := range t.History {
			if i := slices.IndexFunc(all, func(row eventlog.Event) bool { return row.EventID == e.ID }); i >= 0 {
				rows = append(rows, all[i])
			}
		}
		return len(rows) == len(t.History)
	})
	return rows
}

// expires checks that a clock cancelled the task, and that the agent heard nothing
// of it before a time.
func (w *watched) expires(clock policy.Clock, notBefore time.Time) (api.Task, eventlog.Outcome) {
	w.s.Helper()
	t, row := w.closes(api.OutcomeExpired)
	equal(w.s, "clock", t.Clock, clock)
	equal(w.s, "the agent's state", w.State(), api.StateCanceled)
	if first := w.Cancels()[0]; first.Before(notBefore) {
		w.s.Fatalf("the cancel came %s early", notBefore.Sub(first))
	}
	return t, row
}

func (w *watched) neverCancelled() {
	w.s.Helper()
	equal(w.s, "cancels sent", len(w.Cancels()), 0)
}

// finishes completes the task, and checks that useby never tried to cancel it.
func (w *watched) finishes() (api.Task, eventlog.Outcome) {
	w.s.Helper()
	w.set(api.StateCompleted, "")
	t, row := w.closes(api.OutcomeFinished)
	w.neverCancelled()
	return t, row
}
