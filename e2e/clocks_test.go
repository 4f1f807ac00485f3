package e2e_test

import (
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// The arithmetic of every clock is in internal/core/task's tables. These show that each
// rule holds with a real agent, store and timer.
func TestClocks(t *testing.T) {
	onBoth(t,
		scenario{"a task that never starts expires", expiresIn(api.StateSubmitted, "starts", policy.Submitted)},
		scenario{"a wait for credentials expires", expiresIn(api.StateAuthRequired, "logs-in", policy.AuthRequired)},
		scenario{"a task that only streams artifact chunks is never idle", func(s *scene) {
			w := s.watch(script{}, registration{Policy: "moves"})
			var last time.Time
			until := w.event(api.EventStateChanged).At.Add(8 * time.Second)
			s.await("a look well past the idle limit", func() bool {
				last = time.Now()
				s.check(w.Chunk(s.Context(), "more"))
				looks := w.Looks()
				return looks[len(looks)-1].After(until)
			})
			w.expires(policy.Idle, last.Add(6*time.Second))
		}},
		scenario{"a second question restarts the wait, though no look saw the answer", func(s *scene) {
			w := s.watch(script{State: api.StateInputRequired}, registration{Policy: "answers"})
			w.seenAfter(w.event(api.EventStateChanged).At)
			asked := time.Now()
			w.set(api.StateInputRequired, "which month?")
			w.expires(policy.InputRequired, asked.Add(6*time.Second))
		}},
		scenario{"waiting is not charged to working", func(s *scene) {
			w := s.watch(script{State: api.StateInputRequired}, registration{Policy: "works"})
			w.seenAfter(w.event(api.EventStateChanged).At.Add(4 * time.Second))
			answered := time.Now()
			w.set(api.StateWorking, "")
			if _, row := w.expires(policy.Working, answered.Add(4*time.Second)); row.InputWaitMs < 4000 || row.WorkingMs < 4000 {
				s.Fatalf("input_wait_ms = %d, working_ms = %d", row.InputWaitMs, row.WorkingMs)
			}
		}},
		scenario{"a state's clock never cancels while the agent is unreachable", func(s *scene) {
			w := s.watch(script{State: api.StateInputRequired}, registration{Policy: "answers"})
			deadline := w.event(api.EventStateChanged).At.Add(6 * time.Second)
			w.Outage(true)
			w.until("failed looks past the deadline", func(t api.Task) bool { return t.NextLookAt.After(deadline.Add(2 * time.Second)) })
			recovered := time.Now()
			w.Outage(false)
			w.expires(policy.InputRequired, recovered)
		}},
		scenario{"a question answered between two attempts withdraws the cancel", func(s *scene) {
			w := s.watch(script{State: api.StateAuthRequired, OnCancel: sampleagent.Refuse}, registration{Policy: "logs-in"})
			w.called(w.Cancels, 1)
			w.set(api.StateWorking, "")
			w.event(api.EventCancelWithdrawn)
			equal(s, "phase", w.get().Phase, api.PhaseWatching)
			w.set(api.StateCompleted, "")
			w.closes(api.OutcomeFinished)
		}},
		scenario{"a warning comes its whole grant before the cancel", func(s *scene) {
			w := s.watch(script{}, registration{Policy: "warns"})
			w.expires(policy.TTL, w.event(api.EventEscalated).At.Add(3*time.Second))
		}},
		scenario{"progress earns a renewal", func(s *scene) {
			w := s.watch(script{}, registration{Policy: "extends"})
			_, row := w.expires(policy.Working, w.event(api.EventRenewed).At.Add(8*time.Second))
			equal(s, "renewals", row.Renewals, 1)
		}},
		scenario{"a durable task is escalated and left alone", func(s *scene) {
			w := s.watch(script{}, registration{Agent: "renders", Policy: "tells"})
			w.seenAfter(w.event(api.EventEscalated).At.Add(time.Second))
			t, _ := w.finishes()
			equal(s, "escalations", t.Escalations, 1)
		}},
		scenario{"shadow records what it would cancel, and watches to the end", func(s *scene) {
			w := s.watch(script{}, registration{Policy: "rehearses"})
			w.seenAfter(w.event(api.EventWouldCancel).At)
			_, row := w.finishes()
			equal(s, "shadow and late", row.Shadow && row.Late, true)
		}},
	)
}

func expiresIn(state api.State, policyName string, clock policy.Clock) func(*scene) {
	return func(s *scene) {
		// However old the task, a state's clock counts from useby's first look.
		w := s.watch(script{State: state}, registration{Policy: policyName, CreatedAt: time.Now().Add(-time.Hour)})
		w.expires(clock, w.event(api.EventStateChanged).At.Add(2*time.Second))
	}
}
