package e2e_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

type (
	script       = sampleagent.Script
	registration = api.Registration
)

func TestExpiry(t *testing.T) {
	onBoth(t,
		scenario{"a silent task is cancelled after its deadline", silentTaskExpires},
		scenario{"a task that finished is never sent a cancel", func(s *scene) {
			w := s.begin(script{}, registration{UsefulBy: time.Now()})
			w.set(api.StateCompleted, "")
			w.register().closes(api.OutcomeFinished)
			w.neverCancelled()
		}},
		scenario{"a task that finishes while watched is retired", func(s *scene) {
			w := s.watch(script{}, registration{Policy: "watched", TTL: ttl(time.Hour)})
			w.event(api.EventStateChanged)
			t, _ := w.finishes()
			equal(s, "late", t.Late, false)
		}},
		scenario{"a task that finishes as the cancel arrives is finished", func(s *scene) {
			w := s.watch(script{OnCancel: sampleagent.FinishFirst}, registration{TTL: ttl(time.Second)})
			t, _ := w.closes(api.OutcomeFinished)
			equal(s, "state", t.State, api.StateCompleted)
			equal(s, "refusals", t.Refusals, 0)
			equal(s, "cancels sent", len(w.Cancels()), 1)
		}},
		scenario{"an agent that refuses is asked three times", refuses(sampleagent.Refuse)},
		scenario{"so is one that answers with the task running", refuses(sampleagent.StillRunning)},
		scenario{"a cancel that hangs is a refusal", func(s *scene) {
			w := s.watch(script{OnCancel: sampleagent.Hang}, registration{Agent: "impatient", TTL: ttl(time.Second)})
			w.event(api.EventCancelRefused)
			w.set(api.StateCompleted, "")
			w.closes(api.OutcomeFinished)
		}},
		scenario{"an agent that is down has not refused, and ttl does not wait for a look", func(s *scene) {
			w := s.begin(script{}, registration{TTL: ttl(time.Second)})
			w.Outage(true)
			w.register().called(w.Cancels, 1)
			w.Outage(false)
			t, _ := w.expires(policy.TTL, w.first.UsefulBy)
			equal(s, "refusals", t.Refusals, 0)
		}},
		scenario{"a repeated registration changes nothing", repeatChangesNothing},
		scenario{"one TaskNotFound closes nothing", func(s *scene) {
			w := s.begin(script{}, registration{Policy: "loses"})
			w.Hide(1)
			t := w.register().seenAfter(time.Now())
			equal(s, "phase", t.Phase, api.PhaseWatching)
			equal(s, "last error", t.LastError, "")
			w.finishes()
		}},
		scenario{"a task that stays unknown is lost, and can be registered again", func(s *scene) {
			w := s.begin(script{}, registration{Policy: "loses"})
			w.Hide(-1)
			t, _ := w.register().closes(api.OutcomeLost)
			equal(s, "escalations", t.Escalations, 1)
			if looks := w.Looks(); len(looks) < 3 || t.ClosedAt.Sub(looks[0]) < 3*time.Second-time.Millisecond {
				s.Fatalf("lost at %s, after looks at %v", t.ClosedAt, looks)
			}
			w.Hide(0)
			equal(s, "phase of the new record", w.register().first.Phase, api.PhaseWatching)
			w.finishes()
		}},
		scenario{"a silent task with no clock is abandoned without a cancel", func(s *scene) {
			w := s.watch(script{}, registration{Policy: "gives-up"})
			t, _ := w.closes(api.OutcomeAbandoned)
			equal(s, "escalations", t.Escalations, 1)
			w.neverCancelled()
		}},
	)
}

func silentTaskExpires(s *scene) {
	asked := time.Now()
	w := s.watch(script{}, registration{Policy: "watched", TTL: ttl(4 * time.Second), Labels: map[string]string{"Team": "<b>"}})
	equal(s, "deadline", *w.first.Deadline, api.Deadline{Clock: policy.TTL, At: w.first.UsefulBy, Action: policy.Cancel})
	if w.first.UsefulBy.Before(asked.Add(4 * time.Second)) {
		s.Fatalf("usefulBy is only %s after the request", w.first.UsefulBy.Sub(asked))
	}

	t, row := w.expires(policy.TTL, w.first.UsefulBy)
	equal(s, "cancels sent", len(w.Cancels()), 1)
	equal(s, "row",
		fmt.Sprint(row.V, row.Agent, row.TaskID, row.ContextID, row.Policy, row.PolicyRevision, row.Clock, row.State, row.CancelAttempts, *row.LimitMs, row.Labels),
		fmt.Sprint(1, "main", w.ID, w.ContextID, "watched", t.PolicyRevision, policy.TTL, api.StateCanceled, 1, 4000, `{"Team":"\u003cb\u003e"}`))
	if row.DurationMs < 4000 || row.CancelLagMs == nil {
		s.Fatalf("duration_ms = %d, cancel_lag_ms = %v", row.DurationMs, row.CancelLagMs)
	}
	var types []api.EventType
	for _, e := range s.eventRows(t) {
		types = append(types, e.Type)
	}
	equal(s, "events", fmt.Sprint(types), "[registered state-changed cancel-requested closed]")
}

func refuses(behaviour sampleagent.Behaviour) func(*scene) {
	return func(s *scene) {
		w := s.watch(script{OnCancel: behaviour}, registration{Policy: "watched", TTL: ttl(time.Second)})
		t := w.until("three refusals", func(t api.Task) bool { return t.Refusals == 3 })
		equal(s, "phase", t.Phase, api.PhaseWatching)
		equal(s, "escalations", t.Escalations, 1)

		w.called(w.Looks, 2)
		w.set(api.StateCompleted, "")
		_, row := w.closes(api.OutcomeFinished)
		equal(s, "cancels sent", len(w.Cancels()), 3)
		equal(s, "refusals in the row", row.Refusals, 3)
		equal(s, "late", row.Late, true)
	}
}

func repeatChangesNothing(s *scene) {
	w := s.watch(script{}, registration{TTL: ttl(3 * time.Second)})
	repeat := func() api.Task {
		t, created, err := s.api().Register(s.Context(), w.reg)
		s.check(err)
		equal(s, "created", created, false)
		equal(s, "usefulBy", t.UsefulBy, w.first.UsefulBy)
		equal(s, "the first event", t.History[0], w.first.History[0])
		return t
	}
	repeat()
	other := w.reg
	other.TTL = ttl(time.Second)
	_, _, err := s.api().Register(s.Context(), other)
	s.refused(err, http.StatusConflict)

	closed, _ := w.expires(policy.TTL, w.first.UsefulBy)
	equal(s, "events after a late repeat", len(repeat().History), len(closed.History))
}
