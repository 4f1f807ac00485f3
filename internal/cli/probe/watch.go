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

// observations is what the looks showed before the cancel.
type observations struct {
	last            task.Snapshot
	progress, noise task.Parts
	// working is the parts that showed progress in the state working.
	working task.Parts
	// first, changed and at are the times of the first look, the latest progress and the
	// latest look.
	first, changed, at time.Time
	longestSilence     time.Duration
	maxArtifactBytes   int
	looks, notFound    int
}

// watch looks at the task until the time is up or the task has ended.
func (r *run) watch(ctx context.Context) {
	r.OnStage("Watching it for " + task.DurationOf(r.Watch).String())
	var (
		seen   = &r.seen
		failed *task.Fault
	)
	for end, more := r.Clock.Now().Add(r.Watch), true; more; more = !seen.last.State.Terminal() && r.waitForNextLook(ctx, end) {
		snapshot, fault := r.session.GetTask(ctx, r.ref)
		if ctx.Err() != nil {
			break
		} else if fault == nil {
			r.observe(ctx, snapshot)
			continue
		}
		// Not-found is allowed before the first successful look, because the agent may not
		// have stored the task yet.
		if failed = fault; fault.Kind == task.FaultNotFound && seen.looks > 0 {
			seen.notFound++
		}
	}
	r.result.Progress, r.result.Noise = (seen.progress &^ seen.noise).Names(), seen.noise.Names()
	r.result.LongestSilenceMs = seen.longestSilence.Milliseconds()
	r.checkVisibility(failed)
}

func (r *run) observe(ctx context.Context, snapshot task.Snapshot) {
	seen, now := &r.seen, r.Clock.Now()
	if seen.looks++; seen.looks == 1 {
		seen.first, seen.changed = now, now
	}
	seen.at, seen.longestSilence = now, max(seen.longestSilence, now.Sub(seen.changed))
	changed := snapshot.Digests.Diff(seen.last.Digests)
	suspects := changed &^ seen.noise
	if snapshot.ArtifactBytes > seen.maxArtifactBytes {
		seen.maxArtifactBytes, suspects = snapshot.ArtifactBytes, suspects&^(1<<task.PartArtifacts)
	}
	if snapshot.State != seen.last.State {
		r.result.States, seen.last, seen.changed = append(r.result.States, snapshot.State), snapshot, now
		return
	}
	seen.last = snapshot
	noise, err := sweep.FindNoise(ctx, r.Clock, r.session, r.ref, snapshot, suspects)
	if err != nil {
		return
	}
	seen.noise |= noise
	if progress := changed &^ seen.noise; progress != 0 {
		if seen.progress |= progress; progress&^r.Agent.IgnoreChanges != 0 {
			seen.changed = now
		}
		if snapshot.State == api.StateWorking {
			seen.working |= progress
		}
	}
}

// checkVisibility decides whether useby can see the task. failed is the last failed
// look, or nil.
func (r *run) checkVisibility(failed *task.Fault) {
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
		return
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
