package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

var noon = time.Date(2030, 1, 31, 12, 0, 0, 0, time.UTC)

func due(clock policy.Clock, in time.Duration, action policy.Action) *api.Deadline {
	return &api.Deadline{Clock: clock, At: noon.Add(in), Action: action}
}

func TestTimeline(t *testing.T) {
	created := noon.Add(-13 * time.Hour)
	var out strings.Builder
	(&styledWriter{to: &out}).printTimeline(api.Task{
		Phase: api.PhaseWatching, CreatedAt: created, NextLookAt: noon.Add(10 * time.Minute), Deadline: due(policy.InputRequired, time.Hour, policy.Escalate),
		CancelAt: noon.Add(2 * time.Hour),
		History: []api.Event{
			{Type: api.EventRegistered, At: created, Caller: "orchestrator"},
			{Type: api.EventStateChanged, At: noon.Add(-4 * time.Hour), State: api.StateInputRequired, PreviousState: api.StateWorking, StayedMs: 90_000},
			{Type: api.EventEscalated, At: noon, Clock: policy.InputRequired, Reason: "waited more than 4h for an answer"},
		},
	}, false, noon)
	const want = `  Wed 30 Jan  UTC
  23:00:00    13h ago   ● registered      by orchestrator
  Thu 31 Jan  UTC
  08:00:00    4h ago    ● input-required  after 1m 30s working
  12:00:00    just now  ● escalated       by the input-required clock: waited more than 4h for an answer
  12:10:00    in 10m    ○ next look
  13:00:00    in 1h     ○ escalate        by the input-required clock, unless something changes
  14:00:00    in 2h     ○ cancel          unless something changes
`
	if out.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &out, want)
	}
}

func TestATableFitsItsTerminal(t *testing.T) {
	task := api.Task{ID: strings.Repeat("a", 24), Agent: "helpdesk", TaskID: strings.Repeat("注文", 40), Policy: "support",
		State: api.StateInputRequired, Deadline: due(policy.InputRequired, 192*time.Minute, policy.Cancel)}
	for _, width := range []int{80, 100, 120, 160} {
		var out strings.Builder
		(&styledWriter{to: &out, width: width}).printTasks([]api.Task{task}, noon)
		lines := strings.Split(strings.TrimSpace(out.String()), "\n")
		if len(lines) != 2 || uniseg.StringWidth(lines[1]) > width || !strings.HasPrefix(lines[1], task.ID) {
			t.Errorf("at %d columns:\n%s", width, &out)
		}
	}
}

func TestLabelsAndALongStatusFitATerminal(t *testing.T) {
	task := api.Task{ID: strings.Repeat("a", 24), Agent: "helpdesk", TaskID: strings.Repeat("7", 36), Policy: "support", State: api.StateWorking,
		Labels: map[string]string{"customer": "acme", "title": strings.Repeat("注文", 100)}, Deadline: due(policy.Idle, time.Hour, policy.Cancel),
		Attention: strings.Repeat("a long reason ", 10)}
	for _, width := range []int{80, 100, 120, 160} {
		var out strings.Builder
		(&styledWriter{to: &out, width: width}).printTasks([]api.Task{task}, noon)
		for line := range strings.Lines(out.String()) {
			if uniseg.StringWidth(line) > width || !strings.Contains(out.String(), "customer=acme") {
				t.Fatalf("at %d columns:\n%s", width, &out)
			}
		}
	}
}
