package smoke

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/useby/useby/internal/a2a/reply"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

const (
	// margin is how long the task may stay open after a wait has ended.
	margin = time.Minute
	// maxFirstLookDelay is much longer than a wake-up and a slow agent take. A later look
	// probably came from the scheduled sweep, which means that wake-ups are not working.
	maxFirstLookDelay = 45 * time.Second
)

// harmless reports whether a policy cannot cancel, and will not escalate during the test.
func (r *run) harmless(p api.NamedPolicy) bool {
	open := r.Timeout + margin
	for _, rule := range p.Clocks {
		if time.Duration(rule.Limit) < open {
			return false
		}
	}
	return p.Durable && time.Duration(p.LostAfter) >= margin && time.Duration(p.GiveUpAfter) >= open
}

func (r *run) register(ctx context.Context) Check {
	i := slices.IndexFunc(r.policies, r.harmless)
	if i < 0 {
		return failed(Registration, "no policy is durable, with limits long enough to be sure that the test disturbs nobody",
			"add one to useby.yaml, such as smoke: {durable: true}")
	}
	p := r.policies[i]
	// Wait for the reply even after Ctrl-C, because its id is needed to release the task.
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), margin)
	defer stop()
	var err error
	r.task, _, err = r.API.Register(ctx, api.Registration{
		// Agents that keep ids in a UUID column fail on anything else.
		Agent: r.agent.Name, TaskID: uuid.NewString(), Policy: p.Name, Labels: map[string]string{store.SmokeLabel: store.SmokeValue},
		// An attempt that timed out may arrive after the release, and must not undo it.
		Once: true,
	})
	if err != nil {
		return failed(Registration, err.Error(), fixForCall(err))
	}
	if r.report.ID = r.task.ID; r.task.PolicyRevision != p.Revision {
		return failed(Registration, fmt.Sprintf("policy %s changed during the test", p.Name), "run this again once the deploy has finished")
	}
	return passed(Registration, "a made-up task is registered at %s, under policy %s", r.agent.Name, p.Name)
}

func (r *run) looked() bool { return r.task.LastError != "" || !r.task.LastLookAt.IsZero() }

func (r *run) sweep(ctx context.Context) Check {
	began := time.Now()
	looked, err := r.await(ctx, "the sweeper's first look", func() (bool, error) {
		latest, err := r.API.Task(ctx, r.report.ID)
		if err == nil {
			r.task = latest
		}
		return r.looked(), err
	})
	switch took := time.Since(began); {
	case err != nil:
		return failed(Sweep, "reading the task back: "+err.Error(), readAPILog)
	case !looked:
		return failed(Sweep, "the sweeper did not look at the task within "+humanize.Span(r.Timeout),
			"deadlines are not being enforced: read the sweeper's log, and check that its queues' mappings and its schedule are enabled")
	case took > maxFirstLookDelay:
		return failed(Sweep, "the first look, due within seconds, came after "+humanize.Span(took),
			"cancels will be late: check that the sweeper's queue mappings are enabled, and that it is not throttled; just after a deploy, run this again")
	default:
		return passed(Sweep, "the sweeper looked at it within %s", humanize.Span(took))
	}
}

// checkAgentReply checks that the agent answered the look with TaskNotFound.
func (r *run) checkAgentReply() Check {
	switch said := r.task.LastError; {
	case said == "":
		return failed(Agent, r.agent.Name+" described a task that does not exist", "have it answer TaskNotFound for an id that it does not know")
	case !strings.HasSuffix(said, string(reply.TaskNotFound)):
		return failed(Agent, r.agent.Name+": "+said,
			"try useby check --agents; if that passes from here, check the deployed secret, and that the sweeper's network reaches the agent")
	}
	return passed(Agent, "%s answered the sweeper, rightly, that it has no such task", r.agent.Name)
}

func (r *run) release(ctx context.Context) Check {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), margin)
	defer stop()
	if _, err := r.API.Release(ctx, r.report.ID, api.Why{Reason: "the smoke test is over"}); err != nil {
		return failed(Release, err.Error(), "run useby release "+r.report.ID+", and "+readAPILog)
	}
	return passed(Release, "the task is released")
}
