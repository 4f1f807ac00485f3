package reports

import (
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/testkit/fakelogs"
	"github.com/useby/useby/shared/policy"
)

// runTasks gives an agent closed tasks, and one that stays open. Every agent has the same policy.
func runTasks(stage *fakelogs.Generator, agent string, after, takes time.Duration) {
	// A fixed poll has no jitter, so a task closes at the same time in any company.
	shared := fakelogs.Cancelling(policy.TTL, 30*24*time.Hour)
	shared.Poll = policy.Duration(10 * time.Minute)
	script := fakelogs.Script{Agent: agent, PolicyName: "shared", Policy: shared, After: after, Renewal: "a reason of " + agent}
	for i := range 200 {
		script.Periods = fakelogs.Works(takes + time.Duration(i)*time.Second)
		stage.Run(script)
	}
	script.Periods = fakelogs.Works(fakelogs.Forever)
	stage.Run(script)
}

func TestAReportIsTheSameWhateverHiddenAgentsDo(t *testing.T) {
	alone, together := &fakelogs.Generator{Until: 6 * time.Hour}, &fakelogs.Generator{Until: 6 * time.Hour}
	runTasks(alone, "mine", 0, time.Minute)
	runTasks(together, "mine", 0, time.Minute)
	runTasks(together, "secret", 3*time.Hour, time.Hour)
	files := logsOf(t, together)
	files["events/dt=2026-03-02/secret.jsonl.gz"] = []byte("secret")

	reference, _, _ := newBuilder(t, logsOf(t, alone))
	b, _, _ := newBuilder(t, files)
	// This comes first, so that the cache holds something to leak.
	if all := built(b, everything, false); !strings.Contains(string(all.Body), "a reason of secret") || !strings.Contains(string(all.Body), "secret.jsonl.gz") {
		t.Fatalf("the full report lacks the other agent: %+v", all)
	}
	for _, c := range []struct {
		agents []string
		phrase string
	}{
		{[]string{"mine"}, "a reason of mine"},
		{nil, "No tasks to report on"},
		{[]string{""}, "No tasks to report on"},
		{[]string{"mine secret"}, "No tasks to report on"},
	} {
		got, want := built(b, Request{Agents: c.agents}, false), built(reference, Request{Agents: c.agents}, false)
		if body := string(got.Body); got != want || !strings.Contains(body, c.phrase) || strings.Contains(body, "secret") {
			t.Errorf("%q: got %+v\nwant %+v", c.agents, got, want)
		}
	}
	if both := built(b, Request{Agents: []string{"secret", "mine"}}, false); !strings.Contains(string(both.Body), "<b>402</b>") {
		t.Errorf("the report on both is %+v", both)
	}
}

func TestALimitIsNotShortenedForAgentsThatCannotBeSeen(t *testing.T) {
	stage := &fakelogs.Generator{Until: 6 * time.Hour}
	runTasks(stage, "mine", 0, time.Minute)
	b, _, _ := newBuilder(t, logsOf(t, stage))
	all, mine := built(b, everything, false), built(b, Request{Agents: []string{"mine"}}, false)
	if !strings.Contains(string(all.Body), "Suggested limits") || strings.Contains(string(mine.Body), "Suggested limits") {
		t.Errorf("for all agents: %s\nfor one: %s", all.Body, mine.Body)
	}
}
