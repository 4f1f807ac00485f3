// Package examples_test runs the Python and TypeScript examples in shared/ against a real useby and a real agent.
package examples_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/local"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/deadline"
)

const (
	python     = "../../shared/python"
	typescript = "../../shared/typescript"

	signingKey = "whsec_ZXhhbXBsZS1rZXktZm9yLXRlc3RzLW9ubHk="
	token      = "example-token-for-tests-only-0123456789"

	configuration = `
agents:
  quotes: {url: %q}
notify:
  - {webhook: %q, secret: signing-key, events: [closed]}
serve:
  tokens: {example: example-token}
`
)

func TestPython(t *testing.T) {
	testExamples(t, []string{"python3", python + "/send.py"}, []string{"python3", python + "/webhook.py"})
}

func TestTypeScript(t *testing.T) {
	build := exec.CommandContext(t.Context(), "node", "node_modules/typescript/bin/tsc")
	build.Dir = typescript
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("compiling, which needs scripts/install examples: %v\n%s", err, out)
	}
	testExamples(t, []string{"node", typescript + "/dist/send.js"}, []string{"node", typescript + "/dist/webhook.js"})
}

func testExamples(t *testing.T, sender, webhook []string) {
	// Only a failing test reaches this timeout.
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	defer stop()
	hookURL, nextEvent := startWebhook(ctx, t, webhook)
	agent := startAgent(t)
	useby := startUseby(t, agent.URL, hookURL)
	caller, err := client.New(ctx, useby.URL, client.Options{Token: token})
	check(t, err)

	send := func(address, name, seconds, text string) string {
		cmd := exec.CommandContext(ctx, sender[0], slices.Concat(sender[1:], []string{name, agent.URL, seconds, text})...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "USEBY_API="+address, "USEBY_TOKEN="+token), t.Output()
		out, err := cmd.Output()
		check(t, err)
		return string(out)
	}
	wantPhrases := func(out string, phrases ...string) {
		t.Helper()
		for _, phrase := range phrases {
			if !strings.Contains(out, phrase) {
				t.Fatalf("no %q in:\n%s", phrase, out)
			}
		}
	}

	// The agent holds back any cancel until the sender has exited, so only the sender's own timer can end its wait.
	out := send(useby.URL, "quotes", "1", "slow")
	wantPhrases(out, "registered ", "out of time: falling back")
	close(agent.allowCancel)
	id := strings.Fields(out)[1]
	wantPhrases(nextEvent(), "closed "+id+" expired")
	task, err := caller.Task(ctx, id)
	check(t, err)
	if usefulBy, _ := agent.deadlines.Load(task.TaskID); task.UsefulBy.IsZero() || !task.UsefulBy.Equal(usefulBy.(time.Time)) || task.ContextID == "" {
		t.Errorf("the agent was told %v, and useby has %+v", usefulBy, task)
	}

	repeater := httptest.NewServer(repeatAfterARelease(t, caller))
	defer repeater.Close()
	wantPhrases(send(repeater.URL, "quotes", "0.2", "slow"), "not watched: released")

	wantPhrases(send(useby.URL, "qoutes", "600", "quick"), "not registered", "did you mean", "ended as TASK_STATE_COMPLETED")
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer down.Close()
	wantPhrases(send(down.URL, "quotes", "600", "quick"), "not registered", "ended as TASK_STATE_COMPLETED")

	checkSignatures(ctx, t, hookURL)
}

// repeatAfterARelease registers a task, releases it, and answers as useby does when the
// same registration comes again.
func repeatAfterARelease(t *testing.T, useby *client.Client) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var registration api.Registration
		decodeErr := json.NewDecoder(r.Body).Decode(&registration)
		longer := registration
		longer.UsefulBy = time.Now().Add(time.Hour)
		task, _, registerErr := useby.Register(r.Context(), longer)
		_, releaseErr := useby.Release(r.Context(), task.ID, api.Why{})
		task, _, repeatErr := useby.Register(r.Context(), registration)
		if err := errors.Join(decodeErr, registerErr, releaseErr, repeatErr, json.NewEncoder(w).Encode(task)); err != nil {
			t.Error(err)
		}
	}
}

func checkSignatures(ctx context.Context, t *testing.T, url string) {
	const body = `{"id": "e", "type": "closed", "task": {"id": "t"}, "reason": "café"}`
	for name, c := range map[string]struct {
		key, body string
		age       time.Duration
		want      int
	}{
		"the real thing": {signingKey, body, 0, http.StatusNoContent},
		"another body":   {signingKey, body + " ", 0, http.StatusUnauthorized},
		"another key":    {"whsec_YW5vdGhlci1rZXktZm9yLXRlc3RzLW9ubHk=", body, 0, http.StatusUnauthorized},
		"an old one":     {signingKey, body, time.Hour, http.StatusUnauthorized},
		"no signature":   {"", body, 0, http.StatusUnauthorized},
	} {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(c.body))
		check(t, err)
		sent := time.Now().Add(-c.age)
		request.Header.Set(webhooks.HeaderWebhookID, "e")
		request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(sent.Unix(), 10))
		if c.key != "" {
			signer, err := webhooks.NewWebhook(c.key)
			check(t, err)
			signature, err := signer.Sign("e", sent, []byte(body))
			check(t, err)
			request.Header.Set(webhooks.HeaderWebhookSignature, signature)
		}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%s got %d, want %d", name, response.StatusCode, c.want)
		}
	}
}

// startWebhook starts a webhook example. next returns the next line that it prints.
func startWebhook(ctx context.Context, t *testing.T, command []string) (url string, next func() string) {
	cmd := exec.CommandContext(ctx, command[0], append(command[1:], "0")...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "SIGNING_KEY="+signingKey), t.Output()
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // Its context has killed it.
	lines := bufio.NewScanner(out)
	next = func() string {
		if !lines.Scan() {
			t.Fatalf("%s printed no more", command)
		}
		return lines.Text()
	}
	return strings.TrimPrefix(next(), "listening on "), next
}

func startUseby(t *testing.T, agentURL, hookURL string) *local.Server {
	t.Setenv("USEBY_SECRET_SIGNING_KEY", signingKey)
	t.Setenv("USEBY_SECRET_EXAMPLE_TOKEN", token)
	cfg, err := config.Parse("useby.yaml", fmt.Appendf(nil, configuration, agentURL, hookURL))
	check(t, err)
	useby, err := local.Start(t.Context(), local.Options{Config: cfg, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	check(t, err)
	t.Cleanup(func() { check(t, useby.Close()) })
	return useby
}

// agent completes a quick task, and works on any other until it is cancelled.
type agent struct {
	a2asrv.AgentExecutorFunc
	*httptest.Server
	allowCancel chan struct{}
	deadlines   sync.Map
}

func startAgent(t *testing.T) *agent {
	mux := http.NewServeMux()
	a := &agent{Server: httptest.NewServer(mux), allowCancel: make(chan struct{})}
	t.Cleanup(a.Close)
	mux.Handle("POST /", a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(a)))
	mux.Handle("GET "+a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "Quotes", SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface(a.URL, a2a.TransportProtocolJSONRPC)},
	}))
	return a
}

func (a *agent) Execute(ctx context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		usefulBy, err := deadline.Read(run.Message.Metadata)
		a.deadlines.Store(string(run.TaskID), usefulBy)
		switch {
		case !yield(a2a.NewSubmittedTask(run, run.Message), err):
		case run.Message.Parts[0].Text() == "quick":
			yield(a2a.NewStatusUpdateEvent(run, a2a.TaskStateCompleted, nil), nil)
		default:
			<-ctx.Done()
		}
	}
}

func (a *agent) Cancel(ctx context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	select {
	case <-a.allowCancel:
	case <-time.After(time.Minute):
	}
	return a.AgentExecutorFunc.Cancel(ctx, run)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
