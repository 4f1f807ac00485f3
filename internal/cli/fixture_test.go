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
	"github.com/useby/useby/internal/local"
	"github.com/useby/useby/shared/api"
)

// world is a real useby and a real agent, which it knows as quotes and as helpdesk.
type world struct {
	t      *testing.T
	agent  *sampleagent.Agent
	server *local.Server
	dir    string
	// api is where commands are sent.
	api string
}

func newWorld(t *testing.T, ttl string) *world {
	t.Parallel()
	agent, err := sampleagent.Start(sampleagent.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(agent.Close)
	w := &world{t: t, agent: agent, dir: t.TempDir()}
	w.deploy(ttl)
	t.Cleanup(w.stop)
	return w
}

func (w *world) stop() {
	if w.server == nil {
		return
	}
	if err := w.server.Close(); err != nil {
		w.t.Error(err)
	}
}

// deploy starts useby again on the same data, with a new ttl in the policy "orders".
func (w *world) deploy(ttl string) {
	w.stop()
	cfg, err := config.Parse("useby.yaml", fmt.Appendf(nil, `
agents:
  quotes: {url: %[1]q, policy: orders}
  helpdesk: {url: %[1]q, taskHeaders: [X-Session]}
policies:
  orders: {poll: 1s, clocks: {ttl: %s}}
`, w.agent.URL, ttl))
	if err != nil {
		w.t.Fatal(err)
	}
	if w.server, err = local.Start(w.t.Context(), local.Options{Config: cfg, Dir: w.dir, Listen: "127.0.0.1:0"}); err != nil {
		w.t.Fatal(err)
	}
	w.api = w.server.URL
}

// intercept puts a proxy before useby. It forwards what the handler does not answer.
func (w *world) intercept(handle func(http.ResponseWriter, *http.Request) (answered bool)) {
	target, _ := url.Parse(w.server.URL)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if !handle(rw, r) {
			forward.ServeHTTP(rw, r)
		}
	}))
	w.t.Cleanup(proxy.Close)
	w.api = proxy.URL
}

// result is what a command printed, and its exit status.
type result struct {
	t        *testing.T
	out, err string
	status   int
}

// execute runs a command, on a console that adjust may change.
func execute(t *testing.T, adjust func(*console), args ...string) result {
	var out, err strings.Builder
	c := &console{in: strings.NewReader(""), out: &screen{to: &out}, err: &screen{to: &err}, now: time.Now}
	if adjust != nil {
		adjust(c)
	}
	status := run(t.Context(), c, args)
	return result{t, out.String(), err.String(), status}
}

func (w *world) run(args ...string) result { return w.runAt(nil, args...) }

func (w *world) runAt(adjust func(*console), args ...string) result {
	return execute(w.t, adjust, append(args, "--api", w.api)...)
}

// typing is a person at a terminal.
func typing(keys string) func(*console) {
	return func(c *console) { c.in, c.interactive = strings.NewReader(keys), true }
}

func piping(in io.Reader) func(*console) { return func(c *console) { c.in = in } }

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
func (w *world) start(agent string, flags ...string) (*sampleagent.Task, string) {
	w.t.Helper()
	task, err := w.agent.NewTask(w.t.Context(), sampleagent.Script{})
	if err != nil {
		w.t.Fatal(err)
	}
	args := append([]string{"register", "--json", "--agent", agent, "--task-id", task.ID}, flags...)
	return task, decode[api.Task](w.run(args...).want(0)).ID
}

func (w *world) task(id string) api.Task {
	w.t.Helper()
	return decode[api.Task](w.run("show", id, "--json").want(0))
}

func (w *world) await(id string, reached func(api.Task) bool) api.Task {
	w.t.Helper()
	for tick, patience := time.Tick(20*time.Millisecond), time.After(2*time.Minute); ; {
		task := w.task(id)
		if reached(task) {
			return task
		}
		select {
		case <-tick:
		case <-patience:
			w.t.Fatalf("still waiting, with %+v", task)
		}
	}
}

func isClosed(t api.Task) bool { return !isOpen(t) }
func isHeld(t api.Task) bool   { return t.Held }

// minutesAgo is a value for --created-at.
func minutesAgo(n time.Duration) string { return time.Now().Add(-n * time.Minute).Format(time.RFC3339) }
