package e2e_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func TestControls(t *testing.T) {
	onBoth(t,
		scenario{"a renewal puts off the cancel, and the log says who and why", func(s *scene) {
			w := s.watch(script{}, registration{TTL: ttl(6 * time.Second)})
			asked := time.Now()
			must(s.api().Renew(s.Context(), w.first.ID, api.Renewal{For: ttl(8 * time.Second), Reason: "nearly there"})).in(s)
			t, _ := w.expires(policy.TTL, asked.Add(8*time.Second))
			equal(s, "usefulBy", t.UsefulBy, w.first.UsefulBy)
			for _, row := range s.eventRows(t) {
				equal(s, "who and why on "+string(row.Type), row.Caller != "" && row.Reason == "nearly there", row.Type == api.EventRenewed)
			}
			_, err := s.api().Renew(s.Context(), t.ID, api.Renewal{For: ttl(time.Hour), Reason: "too late"})
			s.refused(err, http.StatusConflict)
		}},
		scenario{"a caller can cancel a durable task", func(s *scene) {
			w := s.watch(script{}, registration{Agent: "renders"})
			equal(s, "phase", must(s.api().Cancel(s.Context(), w.first.ID, api.Why{Reason: "wrong scene"})).in(s).Phase, api.PhaseCanceling)
			_, row := w.closes(api.OutcomeCanceled)
			equal(s, "reason", row.Reason, "wrong scene")
			equal(s, "the agent's state", w.State(), api.StateCanceled)
			_, err := s.api().Cancel(s.Context(), w.first.ID, api.Why{})
			s.refused(err, http.StatusConflict)
		}},
		scenario{"a released task lives, and can be registered again", func(s *scene) {
			w := s.watch(script{}, registration{TTL: ttl(6 * time.Second)})
			must(s.api().Release(s.Context(), w.first.ID, api.Why{Reason: "mine now"})).in(s)
			released, _ := w.closes(api.OutcomeReleased)
			equal(s, "reason", released.Reason, "mine now")

			w.reg.TTL, w.reg.Policy = 0, "watched"
			w.register().seenAfter(released.UsefulBy.Add(time.Second))
			equal(s, "id", w.first.ID, released.ID)
			w.finishes()
		}},
		scenario{"a pause holds every clock's cancel until the resume", func(s *scene) {
			must(s.api().Pause(s.Context(), "paused", api.Why{Reason: "checking"})).in(s)
			w := s.watch(script{}, registration{Agent: "paused", TTL: ttl(time.Second)})
			w.seenAfter(w.event(api.EventCancelHeld).At)

			asked := s.watch(script{}, registration{Agent: "paused"})
			must(s.api().Cancel(s.Context(), asked.first.ID, api.Why{})).in(s)
			asked.closes(api.OutcomeCanceled)

			resumed := time.Now()
			must(s.api().Resume(s.Context(), "paused", api.Why{})).in(s)
			w.expires(policy.TTL, resumed)
		}},
		scenario{"a pause between two attempts withdraws the cancel", func(s *scene) {
			w := s.begin(script{OnCancel: sampleagent.Refuse}, registration{Agent: "paused-between", TTL: ttl(time.Second)})
			w.Outage(true)
			w.register().called(w.Cancels, 1)
			must(s.api().Pause(s.Context(), "paused-between", api.Why{})).in(s)
			equal(s, "reason", w.event(api.EventCancelWithdrawn).Reason, "the agent is paused")
			must(s.api().Release(s.Context(), w.first.ID, api.Why{})).in(s)
			must(s.api().Resume(s.Context(), "paused-between", api.Why{})).in(s)
		}},
	)
}

// Someone writes 4s where they meant 4h, and an operator repairs it with the
// command line alone.
func TestABadDeployIsRepaired(t *testing.T) {
	onBoth(t, scenario{"no further task is lost", func(s *scene) {
		question := func() *watched {
			return s.watch(script{State: api.StateInputRequired}, registration{Agent: "helpdesk"})
		}
		victim := question()
		victim.closes(api.OutcomeExpired)

		s.useby("pause", "helpdesk", "--reason", "support cancels too soon")
		survivors := []*watched{question(), question(), question()}
		for _, w := range survivors {
			w.event(api.EventCancelHeld)
		}
		lost := s.useby("list", "--agent", "helpdesk", "--outcome", "expired", "--json")
		equal(s, "the victim is listed", strings.Contains(lost, victim.ID), true)
		equal(s, "a survivor is listed", strings.Contains(lost, survivors[0].ID), false)

		fixed := strings.Replace(configuration(), "input-required: 4s", "input-required: 4h", 1)
		s.check(s.runtime.Deploy(s.Context(), fixed))
		for _, w := range survivors {
			t := w.seenAfter(time.Now())
			equal(s, "held after the deploy", t.Held, true)
			equal(s, "revision after the deploy", t.PolicyRevision, w.first.PolicyRevision)
		}

		s.useby("reapply", "--agent", "helpdesk", "--apply")
		// With no terminal to ask at, this succeeds only if it would let nothing through.
		s.useby("resume", "helpdesk")
		resumed := time.Now()
		for _, w := range survivors {
			if t := w.seenAfter(resumed.Add(time.Second)); time.Until(t.Deadline.At) < 3*time.Hour {
				s.Fatalf("deadline = %+v, want about four hours away", t.Deadline)
			}
			w.finishes()
		}
	}})
}
