//go:build frameworks

package frameworks_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/useby/useby/shared/api"
)

// checkResult is what useby check --agents says of an agent.
type checkResult struct {
	Version, Binding                       string
	Credential, Streaming, Push, ListTasks string
}

func (f *fixture) checkAgent() (checkResult, bool) {
	f.Helper()
	printed, passed := command[struct{ Probes []checkResult }](f, "check", "--agents")
	if len(printed.Probes) != 1 {
		f.Fatalf("check printed %+v", printed)
	}
	return printed.Probes[0], passed
}

func passesCheck(want checkResult) func(*fixture) {
	return func(f *fixture) {
		if got, passed := f.checkAgent(); !passed || got != want {
			f.Errorf("check found %+v (passed: %t), want %+v", got, passed, want)
		}
	}
}

// runCommon runs the subtests that have the same result on every framework.
func (fw framework) runCommon(t *testing.T) {
	fw.run(t, "a task that finishes in time is sent no cancel", func(f *fixture) {
		job := f.sender.send()
		task := f.register(job, "long-ttl")
		task.await("it is working", func(task api.Task) bool { return task.State == api.StateWorking })
		job.say()
		job.finish()
		if end := task.wantEnding(ending{outcome: api.OutcomeFinished, state: api.StateCompleted}); end.Late {
			f.Errorf("it is marked late: %+v", end)
		}
	})
	fw.run(t, "a task that has ended at its deadline is sent no cancel", func(f *fixture) {
		job := f.sender.send()
		job.say()
		job.finish()
		f.sender.awaitState(job, api.StateCompleted)
		f.registerAs(api.Registration{TaskID: job.id, Policy: "short-ttl", CreatedAt: time.Now().Add(-time.Minute)}).
			wantEnding(ending{outcome: api.OutcomeFinished, state: api.StateCompleted})
	})
	fw.run(t, "an unknown task is lost", func(f *fixture) {
		f.registerAs(api.Registration{TaskID: uuid.NewString(), Policy: "long-ttl"}).
			wantEnding(ending{outcome: api.OutcomeLost, state: api.StateUnknown, escalations: 1})
	})
}

// probeFinds returns the test of useby probe, whose task waits for a model that never answers.
func probeFinds(effect string) func(*fixture) {
	return func(f *fixture) {
		got, passed := command[struct {
			Visible string
			Noise   []string
			Cancel  struct{ Effect string }
		}](f, "probe", "writer", "--message", newModel(f.T).prompt, "--watch", "2s")
		if got.Visible != "yes" || len(got.Noise) != 0 || got.Cancel.Effect != effect || passed != (effect == "canceled") {
			f.Errorf("the probe found %+v (passed: %t), want the effect %s", got, passed, effect)
		}
	}
}

// wantProgress has the model write, and checks whether that restarts the idle clock.
func (f *fixture) wantProgress(j job, want bool) {
	f.Helper()
	task := f.register(j, "long-idle")
	task.awaitLooks(3)
	wrote := time.Now()
	// Mastra holds back each word until the next one comes.
	j.say()
	j.say()
	restarted := func(task api.Task) bool {
		return task.Deadline != nil && task.Deadline.At.After(wrote.Add(longLimit-time.Second))
	}
	if want {
		task.await("the idle clock restarts", restarted)
	} else if got := task.awaitLooks(3); got.Deadline == nil || restarted(got) {
		f.Errorf("the idle clock did not run on: %+v", got)
	}
}

// throwsOnCancel returns the test for a framework that answers every cancel with an error.
func throwsOnCancel(want rpcError) func(*fixture) {
	return func(f *fixture) {
		job := f.sender.send()
		task := f.register(job, "short-ttl")
		task.await("three refusals", func(task api.Task) bool { return task.Refusals == 3 })
		if got := call[agentTask](f.sender, "tasks/cancel", params{ID: job.id}).Error; got != want {
			f.Errorf("a cancel got %+v, want %+v", got, want)
		}
		job.say()
		job.finish()
		end := task.wantEnding(ending{outcome: api.OutcomeFinished, state: api.StateCompleted, cancels: 3, refusals: 3, escalations: 1})
		if !end.Late {
			f.Errorf("it is not marked late: %+v", end)
		}
	}
}

func showsProgress(f *fixture) { f.wantProgress(f.sender.send(), true) }

func showsNoProgress(f *fixture) { f.wantProgress(f.sender.send(), false) }
