package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/local"
	"github.com/useby/useby/shared/api"
)

// fixture is a real useby and a real agent, configured under two names: quotes and helpdesk.
type fixture struct {
	t      *testing.T
	agent  *sampleagent.Agent
	server *local.Server
	dir    string
	// api is where commands are sent.
	api string
}

func newFixture(t *testing.T, ttl string) *fixture {
	t.Parallel()
	agent, err := sampleagent.Start(sampleagent.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(agent.Close)
	f := &fixture{t: t, agent: agent, dir: t.TempDir()}
	f.deploy(ttl)
	t.Cleanup(f.stop)
	return f
}

func (f *fixture) stop() {
	if f.server == nil {
		return
	}
	if err := f.server.Close(); err != nil {
		f.t.Error(err)
	}
}

// deploy starts useby again on the same data, with a new ttl in the policy "orders".
func (f *fixture) deploy(ttl string) {
	f.stop()
	cfg, err := config.Parse("useby.yaml", fmt.Appendf(nil, `
agents:
  quotes: {url: %[1]q, policy: orders}
  helpdesk: {url: %[1]q, taskHeaders: [X-Session]}
policies:
  orders: {poll: 1s, clocks: {ttl: %s}}
  warned: {clocks: {ttl: {limit: 1m, then: [escalate: 2h, cancel]}}}
`, f.agent.URL, ttl))
	if err != nil {
		f.t.Fatal(err)
	}
	if f.server, err = local.Start(f.t.Context(), local.Options{Config: cfg, Dir: f.dir, Listen: "127.0.0.1:0"}); err != nil {
		f.t.Fatal(err)
	}
	f.api = f.server.URL
}

// intercept puts a proxy in front of useby. It forwards what the handler does not answer.
func (f *fixture) intercept(handle func(http.ResponseWriter, *http.Request) (answered bool)) {
	target, _ := url.Parse(f.server.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if !handle(rw, r) {
			forward.ServeHTTP(rw, r)
		}
	}))
	f.t.Cleanup(proxy.Close)
	f.api = proxy.URL
}

// result is what a command printed, and its exit status.
type result struct {
	t        *testing.T
	out, err string
	status   int
}

// execute runs a command. adjust, if not nil, changes its streams first.
func execute(t *testing.T, adjust func(*stdio), args ...string) result {
	var out, err strings.Builder
	std := &stdio{in: strings.NewReader(""), out: &styledWriter{to: &out}, err: &styledWriter{to: &err}, now: time.Now}
	if adjust != nil {
		adjust(std)
	}
	status := run(t.Context(), std, args)
	return result{t, out.String(), err.String(), status}
}

func (f *fixture) run(args ...string) result { return f.runWith(nil, args...) }

func (f *fixture) runWith(adjust func(*stdio), args ...string) result {
	return execute(f.t, adjust, append(args, "--api", f.api)...)
}

// typing simulates a person who types keys at a terminal.
func typing(keys string) func(*stdio) {
	return func(std *stdio) { std.in, std.interactive = strings.NewReader(keys), true }
}

func piping(in io.Reader) func(*stdio) { return func(std *stdio) { std.in = in } }

// want checks the exit status, and that each phrase was printed.
func (r result) want(status int, phrases ...string) result {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("exit status %d, want %d:\n%s%s", r.status, status, r.out, r.err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.out+r.err, phrase) {
			r.t.Errorf("%q is not in:\n%s%s", phrase, r.out, r.err)
		}
	}
	return r
}

func decode[T any](r result) (v T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.out), &v); err != nil {
		r.t.Fatalf("%v in:\n%s%s", err, r.out, r.err)
	}
	return v
}

// start gives the agent a task, registers it, and returns it with useby's id.
func (f *fixture) start(agent string, flags ...string) (*sampleagent.Task, string) {
	f.t.Helper()
	task, err := f.agent.NewTask(f.t.Context(), sampleagent.Script{})
	if err != nil {
		f.t.Fatal(err)
	}
	args := append([]string{"register", "--json", "--agent", agent, "--task-id", task.ID}, flags...)
	return task, decode[api.Task](f.run(args...).want(0)).ID
}

func (f *fixture) task(id string) api.Task {
	f.t.Helper()
	return decode[api.Task](f.run("show", id, "--json").want(0))
}

func (f *fixture) await(id string, reached func(api.Task) bool) api.Task {
	f.t.Helper()
	for tick, timeout := time.Tick(20*time.Millisecond), time.After(2*time.Minute); ; {
		task := f.task(id)
		if reached(task) {
			return task
		}
		select {
		case <-tick:
		case <-timeout:
			f.t.Fatalf("still waiting, with %+v", task)
		}
	}
}

func isClosed(t api.Task) bool { return !explain.IsOpen(t) }
func isHeld(t api.Task) bool   { return t.Held }

// minutesAgo is a value for --created-at.
func minutesAgo(n time.Duration) string { return time.Now().Add(-n * time.Minute).Format(time.RFC3339) }
