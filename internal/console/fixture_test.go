package console_test

import (
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/console"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/local"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/policy"
)

const token = "a-token-for-the-tests"

// fixture is a console in front of a real server. Package e2e/console has the tests in a browser.
type fixture struct {
	*testing.T
	api     *client.Client
	agent   *sampleagent.Agent
	handler http.Handler
	clock   *movableClock
	session string
	// started holds the agent's tasks, by useby's ids.
	started map[string]*sampleagent.Task
	// transport carries the console's calls.
	transport http.RoundTripper
}

type movableClock struct {
	wallclock.System
	ahead time.Duration
}

func (c *movableClock) Now() time.Time { return time.Now().Add(c.ahead) }

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// newFixture starts signed in, unless it is given a launch key.
func newFixture(t *testing.T, launchKey string) *fixture {
	t.Parallel()
	f := &fixture{T: t, clock: new(movableClock), transport: http.DefaultTransport, started: map[string]*sampleagent.Task{}}
	var err error
	f.agent, err = sampleagent.Start(sampleagent.Options{})
	f.check(err)
	t.Cleanup(f.agent.Close)
	dir := t.TempDir()
	f.check(os.WriteFile(filepath.Join(dir, "operator-token"), []byte(token), 0o600))
	cfg, err := config.Parse("useby.yaml", fmt.Appendf(nil, `
agents: {quotes: {url: %q, policy: patient}}
policies:
  patient: {poll: 1s, clocks: {ttl: 3d}}
  hasty: {clocks: {ttl: 1m}}
  trial: {shadow: true, clocks: {ttl: 1s}}
  brief: {clocks: {working: 1s}}
serve: {tokens: {operator: operator-token}, secretsDir: %q}`, f.agent.URL, dir))
	f.check(err)
	server, err := local.Start(t.Context(), local.Options{Config: cfg, Dir: filepath.Join(dir, "data"), Listen: "127.0.0.1:0"})
	f.check(err)
	t.Cleanup(func() { f.check(server.Close()) })
	f.api, err = client.New(t.Context(), server.URL, client.Options{Token: token})
	f.check(err)

	f.handler = console.New(console.Options{
		Connect: func(r *http.Request, given string) (*client.Client, error) {
			if launchKey != "" {
				given = token
			}
			return client.New(r.Context(), server.URL, client.Options{Token: given, Transport: f.transport})
		},
		LaunchKey: launchKey, ReadsPerSecond: 10, Clock: f.clock,
	})
	if launchKey == "" {
		f.signIn(token, http.StatusNoContent)
	}
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// request returns what the console's script would send for a line such as "GET tasks".
func (f *fixture) request(line string, form url.Values) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, "http://127.0.0.1:8088/console/parts/"+path, strings.NewReader(form.Encode()))
	if method == http.MethodGet && form != nil {
		r.URL.RawQuery = form.Encode()
	}
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("Useby-Time-Zone", "Asia/Kolkata")
	r.Header.Set("Useby-Session", f.session)
	return r
}

func (f *fixture) serve(r *http.Request, status int) *httptest.ResponseRecorder {
	f.Helper()
	reply := httptest.NewRecorder()
	if f.handler.ServeHTTP(reply, r); reply.Code != status {
		f.Fatalf("%s %s = %d, want %d: %s", r.Method, r.URL, reply.Code, status, reply.Body)
	}
	return reply
}

// want checks a part's status, and that it has each of the texts.
func (f *fixture) want(line string, form url.Values, status int, texts ...string) (part string) {
	f.Helper()
	part = f.serve(f.request(line, form), status).Body.String()
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(part), text) {
			f.Fatalf("%s does not have %q:\n%s", line, text, part)
		}
	}
	return part
}

func (f *fixture) signIn(secret string, status int) {
	f.Helper()
	f.session = f.serve(f.request("POST sign-in", url.Values{"secret": {secret}}), status).Header().Get("Useby-Session")
}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`)

// preview returns the form of an action's dialog, with a reason filled in.
func (f *fixture) preview(action string, form url.Values, texts ...string) url.Values {
	f.Helper()
	filled := url.Values{"reason": {"a test"}, "policy": form["policy"]}
	for _, field := range hiddenField.FindAllStringSubmatch(f.want("GET actions/"+action, form, http.StatusOK, texts...), -1) {
		filled.Add(field[1], html.UnescapeString(field[2]))
	}
	return filled
}

// register returns once useby has looked at the new task.
func (f *fixture) register(r api.Registration) api.Task {
	f.Helper()
	started, err := f.agent.NewTask(f.Context(), sampleagent.Script{})
	f.check(err)
	r.Agent, r.TaskID = "quotes", started.ID
	t, _, err := f.api.Register(f.Context(), r)
	f.check(err)
	f.started[t.ID] = started
	return f.await(t.ID, func(t api.Task) bool { return t.State != api.StateUnknown })
}

func (f *fixture) await(id string, done func(api.Task) bool) api.Task {
	f.Helper()
	limit := time.After(time.Minute)
	for poll := time.Tick(20 * time.Millisecond); ; {
		t, err := f.api.Task(f.Context(), id)
		if f.check(err); done(t) {
			return t
		}
		select {
		case <-poll:
		case <-limit:
			f.Fatalf("gave up waiting: %+v", t)
		}
	}
}

func (f *fixture) task(id string) api.Task { return f.await(id, func(api.Task) bool { return true }) }

func (f *fixture) renew(id string, span time.Duration) {
	_, err := f.api.Renew(f.Context(), id, api.Renewal{For: policy.Duration(span), Reason: "someone else"})
	f.check(err)
}

// cutOff fails the console's calls that have this in their path.
func (f *fixture) cutOff(text string) {
	f.transport = transportFunc(func(r *http.Request) (*http.Response, error) {
		if strings.Contains(r.URL.Path, text) {
			return nil, errors.New("the line is down")
		}
		return http.DefaultTransport.RoundTrip(r)
	})
}
