package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

func due(clock policy.Clock, in time.Duration, action policy.Action) *api.Deadline {
	return &api.Deadline{Clock: clock, At: noon.Add(in), Action: action}
}

func TestWhatHappensNext(t *testing.T) {
	for _, c := range []struct {
		task            api.Task
		paused          bool
		status, verdict string
		resumeCancels   bool
	}{
		{task: api.Task{Deadline: due(policy.Idle, 192*time.Minute, policy.Escalate)},
			status: "escalate in 3h 12m (idle)", verdict: "Its idle clock runs out in 3h 12m. It will be escalated then unless it makes progress."},
		{task: api.Task{Agent: "quotes", Deadline: due(policy.TTL, time.Minute, policy.Cancel)}, paused: true,
			status: "cancel in 1m (ttl)", verdict: "No clock will cancel it while quotes is paused."},
		{task: api.Task{Deadline: due(policy.TTL, -time.Minute, policy.Cancel), Shadow: true}, paused: true,
			status: "would-cancel due 1m ago (ttl)", verdict: "the policy is in shadow"},
		{task: api.Task{Deadline: due(policy.Idle, -time.Minute, policy.Cancel)}, resumeCancels: true,
			status: "cancel due 1m ago (idle)", verdict: "It will be cancelled once a look confirms that."},
		{task: api.Task{Deadline: due(policy.Idle, -time.Hour, policy.Escalate), Held: true}, paused: true, resumeCancels: true,
			status: "cancel held by pause", verdict: "A cancel is due"},
		{task: api.Task{Deadline: due(policy.Idle, time.Hour, policy.Cancel), RenewedUntil: noon.Add(time.Hour)},
			status: "cancel in 1h (idle)", verdict: "Renewed until 13:00 (in 1h). It will be cancelled then unless it makes progress."},
		{task: api.Task{Deadline: due(policy.InputRequired, 13*time.Hour, policy.Cancel), RenewedUntil: noon.Add(13 * time.Hour)},
			status: "cancel in 13h (input-required)", verdict: "Renewed until Fri 1 Feb 01:00 (in 13h). It will be cancelled then unless it is answered."},
		{task: api.Task{Deadline: due(policy.TTL, -time.Second, policy.Cancel)}, resumeCancels: true,
			status: "cancel due 1s ago (ttl)", verdict: "It will be cancelled unless it has already finished."},
		{task: api.Task{Deadline: due(policy.Orphaned, time.Minute, policy.Cancel)},
			status: "cancel in 1m (orphaned)", verdict: "It will be cancelled then unless it finishes."},
		{task: api.Task{Deadline: due(policy.Orphaned, -time.Second, policy.Cancel)}, resumeCancels: true,
			status: "cancel due 1s ago (orphaned)", verdict: "It will be cancelled unless it has already finished."},
		{task: api.Task{Deadline: due(policy.Working, time.Minute, policy.Renew)},
			status: "renew in 1m (working)", verdict: "It will get more time if it is making progress."},
		{task: api.Task{Deadline: due(policy.Idle, 5*time.Minute, policy.Escalate), CancelAt: noon.Add(35 * time.Minute)},
			status: "escalate in 5m (idle), cancel in 35m", verdict: "If nothing changes, it will be cancelled at 12:35 (in 35m)."},
		{task: api.Task{Deadline: due(policy.Idle, -time.Hour, policy.Escalate), CancelAt: noon.Add(-time.Minute)}, paused: true, resumeCancels: true,
			status: "escalate due 1h ago (idle), cancel due 1m ago", verdict: "It will be escalated once a look confirms that."},
		{task: api.Task{Deadline: due(policy.Idle, time.Hour, policy.Cancel), CancelAt: noon.Add(time.Hour), Attention: "showed no progress"},
			status: "needs attention: showed no progress; cancel in 1h (idle)", verdict: "It needs attention: showed no progress. Its idle clock"},
		{task: api.Task{Escalations: 1, Attention: "showed no progress"}, status: "needs attention: showed no progress", verdict: "It needs attention"},
		{task: api.Task{Attention: "showed no progress; it has 5m more"}, status: "needs attention: showed no progress", verdict: "no progress. It is"},
		{task: api.Task{Escalations: 1}, status: "watching, 1 escalation", verdict: "useby only watches"},
		{task: api.Task{Refusals: 3}, status: "watching, 3 refusals", verdict: "The agent refused to cancel it 3 times"},
		{task: api.Task{State: api.StateWorking}, status: "no clock running", verdict: "useby only watches"},
		{task: api.Task{Phase: api.PhaseWatching, State: api.StateWorking, Parent: &api.Parent{}},
			status: "orphaned clock starts if its parent is stopped", verdict: "has no deadline. If its parent is stopped, its orphaned clock starts."},
		{task: api.Task{Phase: api.PhaseWatching, Parent: &api.Parent{}, Deadline: due(policy.TTL, time.Hour, policy.Cancel)},
			status: "cancel in 1h (ttl)", verdict: "unless it finishes. If its parent is stopped, its orphaned clock starts."},
		{task: api.Task{Phase: api.PhaseWatching, State: api.StateWorking, Parent: &api.Parent{}, OrphanedAt: noon},
			status: "no clock running", verdict: "useby only watches"},
		{task: api.Task{Phase: api.PhaseCanceling, Refusals: 2}, status: "canceling, 2 refusals", verdict: "refused 2 times"},
		{task: api.Task{Phase: api.PhaseClosed, Outcome: api.OutcomeFinished, State: api.StateFailed, Late: true, ClosedAt: noon.Add(time.Minute)},
			status: "finished just now (late)", verdict: "The agent reported it as failed just now. useby did not cancel it. It finished after"},
		{task: api.Task{Phase: api.PhaseClosed, Outcome: api.OutcomeExpired, State: api.StateFailed, Clock: policy.TTL, ClosedAt: noon.Add(-time.Hour)},
			status: "expired 1h ago (ttl)", verdict: "After the cancel, the agent reported it as failed"},
		{task: api.Task{Phase: api.PhaseClosed, Outcome: api.OutcomeLost, Reason: "no such task", ClosedAt: noon.Add(-time.Hour)},
			status: "lost 1h ago", verdict: "with outcome lost: no such task. It may still be running."},
	} {
		t.Run(c.status, func(t *testing.T) {
			if got := Status(c.task, noon).Text; got != c.status {
				t.Errorf("the status is %q", got)
			}
			if got := Task(c.task, c.paused, noon); !strings.Contains(got, c.verdict) {
				t.Errorf("the verdict is %q, want %q", got, c.verdict)
			}
			if got := CancelDue(c.task, noon); got != c.resumeCancels {
				t.Errorf("counted by resume: %t", got)
			}
		})
	}
}
