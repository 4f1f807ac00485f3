//go:build frameworks

package frameworks_test

import (
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/useby/useby/shared/api"
)

// checked is what useby check --agents says of an agent.
type checked struct {
	Version, Binding                       string
	Credential, Streaming, Push, ListTasks string
}

func (s *scene) checkAgent() (checked, bool) {
	s.Helper()
	printed, passed := command[struct{ Probes []checked }](s, "check", "--agents")
	if len(printed.Probes) != 1 {
		s.Fatalf("check printed %+v", printed)
	}
	return printed.Probes[0], passed
}

func passesCheck(want checked) func(*scene) {
	return func(s *scene) {
		if got, passed := s.checkAgent(); !passed || got != want {
			s.Errorf("check found %+v (passed: %t), want %+v", got, passed, want)
		}
	}
}

// runCommon plays the scenes that end alike on every framework.
func (f framework) runCommon(t *testing.T) {
	f.run(t, "a task that finishes in time is sent no cancel", func(s *scene) {
		job := s.sender.send()
		task := s.register(job, "long-ttl")
		task.await("it is working", func(task api.Task) bool { return task.State == api.StateWorking })
		job.say()
		job.finish()
		if end := task.wantEnding(ending{outcome: api.OutcomeFinished, state: api.StateCompleted}); end.Late {
			s.Errorf("it is marked late: %+v", end)
		}
	})
	f.run(t, "a task that has ended at its deadline is sent no cancel", func(s *scene) {
		job := s.sender.send()
		job.say()
		job.finish()
		s.sender.awaitState(job, api.StateCompleted)
		s.registerAs(api.Registration{TaskID: job.id, Policy: "short-ttl", CreatedAt: time.Now().Add(-time.Minute)}).
			wantEnding(ending{outcome: api.OutcomeFinished, state: api.StateCompleted})
	})
	f.run(t, "an unknown task is lost", func(s *scene) {
		s.registerAs(api.Registration{TaskID: uuid.NewString(), Policy: "long-ttl"}).
			wantEnding(ending{outcome: api.OutcomeLost, state: api.StateUnknown, escalations: 1})
	})
}

// probes is the scene of useby probe, whose task waits for a model that says nothing.
func probes(effect string) func(*scene) {
	return func(s *scene) {
		got, passed := command[struct {
			Visible string
			Noise   []string
			Cancel  struct{ Effect string }
		}](s, "probe", "writer", "--message", newModel(s.T).prompt, "--watch", "2s")
		if got.Visible != "yes" || len(got.Noise) != 0 || got.Cancel.Effect != effect || passed != (effect == "canceled") {
			s.Errorf("the probe found %+v (passed: %t), want the effect %s", got, passed, effect)
		}
	}
}

// wantProgress has the model write, and checks whether that restarts the idle clock.
func (s *scene) wantProgress(j job, want bool) {
	s.Helper()
	task := s.register(j, "long-idle")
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
		s.Errorf("the idle clock did not run on: %+v", got)
	}
}

// throwsOnCancel is the scene of a framework that answers every cancel with an error.
func throwsOnCancel(want rpcError) func(*scene) {
	return func(s *scene) {
		job := s.sender.send()
		task := s.register(job, "short-ttl")
		task.await("three refusals", func(task api.Task) bool { return task.Refusals == 3 })
		if got := call[agentTask](s.sender, "tasks/cancel", params{ID: job.id}).Error; got != want {
			s.Errorf("a cancel got %+v, want %+v", got, want)
		}
		job.say()
		job.finish()
		end := task.wantEnding(ending{outcome: api.OutcomeFinished, state: api.StateCompleted, cancels: 3, refusals: 3, escalations: 1})
		if !end.Late {
			s.Errorf("it is not marked late: %+v", end)
		}
	}
}

func showsProgress(s *scene) { s.wantProgress(s.sender.send(), true) }

func showsNoProgress(s *scene) { s.wantProgress(s.sender.send(), false) }
