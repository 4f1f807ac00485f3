package probe

import (
	"fmt"
	"slices"
	"time"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Clock says whether one clock suits the agent.
type Clock struct {
	Clock policy.Clock  `json:"clock"`
	Suits agent.Finding `json:"suits"`
	Why   string        `json:"why"`
}

// advise says which clocks suit the agent, and what to set in ignoreChanges.
func (r *run) advise() {
	if r.result.Visible != agent.Yes {
		return
	}
	seen, ignored := r.seen, r.Agent.IgnoreChanges
	if unignored := seen.noise &^ ignored; unignored != 0 {
		r.problem(fmt.Sprintf("parts of the task change on every read (%s), so the idle and waiting clocks would never run out", unignored),
			fmt.Sprintf("unless that is real work, set ignoreChanges: [%s] on the agent", seen.noise|ignored))
	}
	if hidden := seen.progress &^ seen.noise & ignored; hidden != 0 {
		r.note("ignoreChanges hides changes that look like progress (%s), so a clock could cancel live work. Keep them there only if they are no sign of life.", hidden)
	} else if steady := seen.progress &^ seen.noise &^ (1 << task.PartArtifacts); steady != 0 && seen.longestSilence < 3*time.Second/2 {
		r.note("The task changed about every second (%s). If that is only the time of the read in whole seconds, and no sign of life, add it to ignoreChanges.", steady)
	}
	if c := r.result.Cancel; c != nil && !c.Works() {
		r.note("No cancel was seen to work, so these clocks may only be able to escalate.")
	}
	for _, name := range policy.Clocks() {
		suits, why := r.suits(name)
		r.result.Clocks = append(r.result.Clocks, Clock{Clock: name, Suits: suits, Why: why})
	}
}

func (r *run) suits(clock policy.Clock) (agent.Finding, string) {
	saw := func(state api.State) bool { return slices.Contains(r.result.States, state) }
	stayedSubmitted := slices.Equal(slices.DeleteFunc(slices.Clone(r.result.States), api.State.Terminal), []api.State{api.StateSubmitted})
	atWork := clock == policy.Working || clock == policy.Idle
	switch {
	case clock == policy.TTL, clock == policy.Orphaned:
		return agent.Yes, "it needs nothing from the agent"
	case clock == policy.Submitted && stayedSubmitted:
		return agent.No, "the task stayed submitted; if the agent works in that state, this clock would cancel live work"
	case clock == policy.Submitted:
		return agent.Yes, "the task did not stay submitted"
	case atWork && stayedSubmitted:
		return agent.No, "the task stayed submitted, and this clock runs only in working"
	case atWork && !saw(api.StateWorking):
		return agent.Unknown, "the task was not seen working"
	case clock == policy.Working:
		return agent.Yes, "the task was seen working"
	case r.seen.noise&^r.Agent.IgnoreChanges != 0:
		return agent.No, "noise would restart it for ever, until ignoreChanges is set"
	case clock == policy.Idle:
		return r.suitsIdle()
	case !saw(api.State(clock)):
		return agent.Unknown, "the task did not wait in this state"
	}
	return agent.Yes, "the task waited in this state"
}

func (r *run) suitsIdle() (agent.Finding, string) {
	seen := r.seen
	silence := task.DurationOf(seen.longestSilence.Round(100 * time.Millisecond))
	switch {
	case seen.working&^seen.noise&^r.Agent.IgnoreChanges == 0:
		return agent.No, "the task showed no progress while it worked, so this clock would cancel live work"
	case seen.longestSilence > seen.at.Sub(seen.first)/2:
		return agent.Unknown, fmt.Sprintf("the task showed progress, but was also silent for %s; try a longer --watch", silence)
	}
	return agent.Yes, fmt.Sprintf("the task showed progress at least every %s; allow far more for a slow step", silence)
}
