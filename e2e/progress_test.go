package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func TestSignsOfLife(t *testing.T) {
	onBoth(t,
		scenario{"an answer that shows only in the history restarts the wait", func(s *scene) {
			w := s.watch(script{State: api.StateInputRequired}, registration{Policy: "answers"})
			w.seenAfter(w.event(api.EventStateChanged).At)
			answered := time.Now()
			s.check(w.Answer(s.Context(), "March"))
			w.expires(policy.InputRequired, answered.Add(6*time.Second))
		}},
		scenario{"relayed events keep a task from being idle", func(s *scene) {
			w := s.watch(script{}, registration{Policy: "moves"})
			var last time.Time
			until := w.event(api.EventStateChanged).At.Add(8 * time.Second)
			s.await("a look well past the idle limit", func() bool {
				last = time.Now()
				s.check(s.api().Relay(s.Context(), w.first.ID, fmt.Appendf(nil, `{"statusUpdate": {"taskId": %q}}`, w.ID)))
				looks := w.Looks()
				return looks[len(looks)-1].After(until)
			})
			w.expires(policy.Idle, last.Add(6*time.Second))
		}},
		scenario{"noise is escalated once, and cancels nothing", func(s *scene) {
			w := s.watch(script{StampsReads: true}, registration{Policy: "moves"})
			told := w.event(api.EventEscalated)
			if told.Clock != policy.Idle || !strings.Contains(told.Reason, "ignoreChanges: [timestamp]") {
				s.Fatalf("the escalation is %+v", told)
			}
			w.seenAfter(told.At.Add(7 * time.Second))
			t, _ := w.finishes()
			equal(s, "escalations", t.Escalations, 1)
		}},
		scenario{"with ignoreChanges its clock works", func(s *scene) {
			w := s.watch(script{StampsReads: true}, registration{Agent: "stamps", Policy: "moves"})
			t, _ := w.expires(policy.Idle, w.event(api.EventStateChanged).At.Add(6*time.Second))
			equal(s, "escalations", t.Escalations, 0)
			equal(s, "what the agent was told", w.CancelMetadata(), `{"urn:useby:deadline:v1":{"clock":"idle","reason":"showed no progress for 6s"}}`)
		}},
		scenario{"a task that fails under the cancel is expired", func(s *scene) {
			t, row := s.watch(script{OnCancel: sampleagent.Fail}, registration{TTL: ttl(time.Second)}).closes(api.OutcomeExpired)
			equal(s, "the row's state and clock", fmt.Sprint(row.State, " ", row.Clock, " ", *row.CancelSent), "failed ttl true")
			equal(s, "escalations", t.Escalations, 0)
		}},
	)
}
