//go:build frameworks

package frameworks_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/policy"
)

// framework says how to reach an agent on one framework.
type framework struct {
	// origin returns that of a running agent.
	origin func(t *testing.T) string
	// entry is the keys of its entry in useby.yaml, with $ORIGIN for the origin.
	entry string
	// path is where it takes JSON-RPC.
	path string
}

// shared starts a JavaScript agent that all of a test's scenes use.
func shared(t *testing.T, name string) func(*testing.T) string {
	origin := startJS(t, name)
	return func(*testing.T) string { return origin }
}

// with returns the framework with more keys in its entry.
func (f framework) with(keys string) framework {
	f.entry += ", " + keys
	return f
}

const (
	shortLimit = 2 * time.Second
	longLimit  = time.Hour
)

const policies = `
policies:
  short-ttl: {poll: 1s, clocks: {ttl: 2s}}
  long-ttl: {poll: 1s, lostAfter: 2s, clocks: {ttl: 1h}}
  short-idle: {poll: 1s, clocks: {idle: {limit: 2s, then: [cancel]}}}
  long-idle: {poll: 1s, clocks: {idle: {limit: 1h, then: [cancel]}}}
`

// scene is one test's agent, its sender and a useby of its own.
type scene struct {
	*testing.T
	sender sender
	tap    *tap
	config string
	useby  *client.Client
}

// run plays a scene beside the others.
func (f framework) run(t *testing.T, name string, play func(*scene)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		origin := f.origin(t)
		s := &scene{T: t, sender: sender{t, origin + f.path}, tap: newTap(t, origin)}
		s.config = "agents:\n  writer: {" + strings.ReplaceAll(f.entry, "$ORIGIN", s.tap.url) + "}" + policies
		play(s)
	})
}

// serve starts useby serve.
func (s *scene) serve() {
	s.Helper()
	server, err := testbed.StartServe(s.Context(), binary, testbed.Options{
		Config: s.config, Secrets: map[string]string{"token": agentToken}, Dir: s.TempDir(), Log: logOnFailure(s.T, "useby"),
	})
	check(s.T, err)
	s.Cleanup(server.Close)
	s.useby, err = client.New(s.Context(), server.URL(), client.Options{})
	check(s.T, err)
}

// command runs useby with --json, decodes what it prints, and reports whether it succeeded.
func command[Output any](s *scene, args ...string) (printed Output, succeeded bool) {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), binary, append(args, "--json")...)
	cmd.Dir, cmd.Stderr = s.TempDir(), logOnFailure(s.T, "useby "+args[0])
	cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true", "USEBY_SECRET_TOKEN=" + agentToken, "USEBY_SECRET_WRONG=wrong"}
	check(s.T, os.WriteFile(filepath.Join(cmd.Dir, "useby.yaml"), []byte(s.config), 0o600))
	out, err := cmd.Output()
	check(s.T, json.Unmarshal(out, &printed))
	return printed, err == nil
}

// watched is a task that useby has registered.
type watched struct {
	s  *scene
	id string
}

func (s *scene) register(j job, policyName string) watched {
	s.Helper()
	return s.registerAs(api.Registration{TaskID: j.id, Policy: policyName})
}

// registerAs starts useby serve, and registers the scene's task.
func (s *scene) registerAs(registration api.Registration) watched {
	s.Helper()
	s.serve()
	registration.Agent = "writer"
	task, _, err := s.useby.Register(s.Context(), registration)
	check(s.T, err)
	return watched{s, task.ID}
}

func (w watched) read() api.Task {
	w.s.Helper()
	task, err := w.s.useby.Task(w.s.Context(), w.id)
	check(w.s.T, err)
	return task
}

// await returns the task once it is as wanted, and fails if it closes first.
func (w watched) await(what string, wanted func(api.Task) bool) api.Task {
	w.s.Helper()
	task := await(w.s.T, what, w.read, func(task api.Task) bool { return wanted(task) || task.Phase == api.PhaseClosed })
	if !wanted(task) {
		w.s.Fatalf("the task closed before %s: %+v", what, task)
	}
	return task
}

func (w watched) awaitEnd() api.Task {
	w.s.Helper()
	return w.await("its end", func(task api.Task) bool { return task.Phase == api.PhaseClosed })
}

// awaitLooks returns the task once n more looks have seen it.
func (w watched) awaitLooks(n int) api.Task {
	w.s.Helper()
	task := w.read()
	for range n {
		last := task.LastLookAt
		task = w.await("another look", func(task api.Task) bool { return task.LastLookAt.After(last) })
	}
	return task
}

// ending is how a task closed. cancels counts those that the agent was sent.
type ending struct {
	outcome                        api.Outcome
	state                          api.State
	clock                          policy.Clock
	cancels, refusals, escalations int
}

// wantEnding waits for the task to close, and checks how, and that no cancel came early.
func (w watched) wantEnding(want ending) api.Task {
	w.s.Helper()
	task := w.awaitEnd()
	got := ending{task.Outcome, task.State, task.Clock, w.s.tap.cancelsSent(), task.Refusals, task.Escalations}
	if got != want {
		w.s.Errorf("the task ended as %+v, want %+v\n%+v", got, want, task)
	}
	i := slices.IndexFunc(task.History, func(e api.Event) bool { return e.Type == api.EventCancelRequested })
	if i >= 0 && task.History[i].At.Before(task.CreatedAt.Add(shortLimit)) {
		w.s.Errorf("the cancel came early: %+v", task)
	}
	return task
}
