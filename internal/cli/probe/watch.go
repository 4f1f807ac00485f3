package probe

import (
	"context"
	"fmt"
	"time"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/core/sweep"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// watched is what the looks before the cancel showed.
type watched struct {
	last            task.Snapshot
	progress, noise task.Parts
	// working is the parts that showed progress in the state working.
	working task.Parts
	// first and changed are the times of the first look and of the latest progress.
	first, changed, at time.Time
	longestSilence     time.Duration
	// largest is the most that the artifacts have measured.
	largest         int
	looks, notFound int
}

// watch looks at the task until the time is up or the task has ended.
func (r *run) watch(ctx context.Context) {
	r.Doing("Watching it for " + task.DurationOf(r.Watch).String())
	var (
		seen   = &r.seen
		failed *task.Fault
	)
	for end, more := r.Clock.Now().Add(r.Watch), true; more; more = !seen.last.State.Terminal() && r.pause(ctx, end) {
		sight, fault := r.line.GetTask(ctx, r.ref)
		if ctx.Err() != nil {
			break
		} else if fault == nil {
			r.takeIn(ctx, sight)
			continue
		}
		// Before the first sight of it, the task may not have been stored yet.
		if failed = fault; fault.Kind == task.FaultNotFound && seen.looks > 0 {
			seen.notFound++
		}
	}
	r.result.Progress, r.result.Noise = (seen.progress &^ seen.noise).Names(), seen.noise.Names()
	r.result.LongestSilenceMs = seen.longestSilence.Milliseconds()
	r.judgeVisibility(failed)
}

func (r *run) takeIn(ctx context.Context, sight task.Snapshot) {
	seen, now := &r.seen, r.Clock.Now()
	if seen.looks++; seen.looks == 1 {
		seen.first, seen.changed = now, now
	}
	seen.at, seen.longestSilence = now, max(seen.longestSilence, now.Sub(seen.changed))
	changed := sight.Digests.Diff(seen.last.Digests)
	suspects := changed &^ seen.noise
	if sight.ArtifactBytes > seen.largest {
		seen.largest, suspects = sight.ArtifactBytes, suspects&^(1<<task.PartArtifacts)
	}
	if sight.State != seen.last.State {
		r.result.States, seen.last, seen.changed = append(r.result.States, sight.State), sight, now
		return
	}
	seen.last = sight
	noise, err := sweep.FindNoise(ctx, r.Clock, r.line, r.ref, sight, suspects)
	if err != nil {
		return
	}
	seen.noise |= noise
	if progress := changed &^ seen.noise; progress != 0 {
		if seen.progress |= progress; progress&^r.Agent.IgnoreChanges != 0 {
			seen.changed = now
		}
		if sight.State == api.StateWorking {
			seen.working |= progress
		}
	}
}

// judgeVisibility takes the last look that failed, if any did.
func (r *run) judgeVisibility(failed *task.Fault) {
	switch seen := r.seen; {
	case seen.looks > 0:
		r.result.Visible = agent.Yes
		if seen.notFound > 0 {
			r.problem(fmt.Sprintf("the agent denied the task in %d of %d looks", seen.notFound, seen.notFound+seen.looks),
				"give the agent's replicas one task store, or route by a header in taskHeaders")
		}
		if !r.result.AsSender && r.Agent.Auth != nil {
			r.note("useby's own credential started the task, and many agents show a task only to its sender. To test that, add --sender-secret.")
		}
	case failed == nil:
	case failed.Kind != task.FaultNotFound:
		r.result.Visible = agent.No
		r.fail("useby could not look at the task", failed)
	case r.result.AsSender:
		r.result.Visible = agent.No
		r.problem("the agent hides the sender's task from useby's credential, so every task would end as lost",
			"give useby the sender's identity under auth, or have the agent show every task to useby's")
	default:
		r.result.Visible = agent.No
		r.problem("the agent says that it has no such task, even to the credential that started it, so every task would end as lost",
			"give the agent a task store that all its replicas share and that useby's credential may read, or route by a header in taskHeaders")
	}
}
