//go:build frameworks

package frameworks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// fasta2a gives each subtest its own agent, because one job can block all the others.
func fasta2a(worker string) framework {
	origin := func(t *testing.T) string {
		return startServer(t, "fasta2a/bin/python", "testdata/python/fasta2a_agent.py", worker)
	}
	return framework{origin, `url: "$ORIGIN"`, "/"}
}

func TestFastA2A(t *testing.T) {
	t.Parallel()
	inline := fasta2a("inline")

	inline.runCommon(t)
	inline.with("timeout: 3s").run(t, "a probe says what a cancel does", probeFinds("hung"))
	inline.run(t, "check passes",
		passesCheck(checkResult{Version: "0.3", Binding: "jsonrpc", Credential: "yes", Streaming: "no", Push: "no", ListTasks: "no"}))
	inline.with("timeout: 3s").run(t, "a cancel hangs behind the running job", func(f *fixture) {
		job := f.sender.send()
		task := f.register(job, "short-ttl")
		refused := task.await("an escalation", func(task api.Task) bool { return task.Escalations > 0 })
		hung := func(e api.Event) bool {
			return e.Type == api.EventCancelRefused && strings.Contains(e.Reason, "did not answer")
		}
		if !slices.ContainsFunc(refused.History, hung) {
			f.Errorf("no cancel hung: %+v", refused)
		}
		job.say()
		job.finish()
		// How many cancels are sent by now depends on the machine's speed.
		end := task.awaitEnd()
		if end.Outcome != api.OutcomeFinished || end.State != api.StateCompleted || !end.Late || end.Escalations != 1 {
			f.Errorf("want it finished, completed, late and escalated once: %+v", end)
		}
	})
	inline.run(t, "a task shows no progress", showsNoProgress)
}

func TestFastA2AWithJobsInTheBackground(t *testing.T) {
	t.Parallel()
	background := fasta2a("background")

	background.run(t, "a task that ends a moment after the cancel's reply is not escalated", func(f *fixture) {
		job := f.sender.send()
		// The first look follows the cancel at once, and finds the worker cleaning up.
		next := f.proxy.holdLook(2)
		task := f.register(job, "short-ttl")
		job.awaitHangUp()
		job.await(next.reached, "get a second look")
		job.endCleanup()
		f.sender.awaitState(job, api.StateCanceled)
		close(next.released)
		task.wantEnding(ending{outcome: api.OutcomeExpired, state: api.StateCanceled, clock: policy.TTL, cancels: 1, refusals: 1})
	})
	background.run(t, "a task that reports its work shows progress", showsProgress)
	// InMemoryStorage applies a GetTask's historyLength to the task that it keeps.
	background.run(t, "a look leaves the history whole", func(f *fixture) {
		job := f.sender.send()
		job.say()
		job.say()
		f.register(job, "long-ttl").awaitLooks(2)
		if history := f.sender.get(job).History; len(history) != 3 {
			f.Errorf("the history is %+v, want the prompt and two words", history)
		}
	})
}
