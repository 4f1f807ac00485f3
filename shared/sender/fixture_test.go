package sender_test

import (
	"bytes"
	"context"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/deadline"
	"github.com/useby/useby/shared/internal/inmemory"
	"github.com/useby/useby/shared/sender"
)

const configuration = `
agents:
  plain: {url: "https://plain.example.com", taskHeaders: [X-Session]}
  quotes: {url: "https://quotes.example.com", policy: fresh}
  renders: {url: "https://shared.example.com", policy: durable}
  helpdesk: {url: "https://shared.example.com"}
policies:
  rehearses: {shadow: true, clocks: {ttl: 90s}}
  warns: {clocks: {ttl: {limit: 90s, then: [escalate: 1h, cancel]}}}
`

// world is useby's real API on a real store, with nothing sweeping, and an agent that
// does what each message's text says.
type world struct {
	*testing.T
	wallclock.System
	useby *client.Client
	agent *inmemory.Agent
	began time.Time
	// ahead is how far useby's clock is ahead of the sender's.
	ahead time.Duration
	// partlyPaused has useby say so of the agent quotes, which its store never would.
	partlyPaused bool

	mu sync.Mutex
	// failing and hanging are parts of the paths that useby does not serve.
	failing, hanging string
	posts            []string
	received         []*a2asrv.ExecutorContext
	reported         []error
}

func (w *world) Now() time.Time                               { return time.Now().Add(w.ahead) }
func (w *world) Schedule(context.Context, store.Wakeup) error { return nil }

func inWorld(t *testing.T, name string, test func(*world)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			inmemory.Settle()
			w := &world{T: t, began: time.Now()}
			file, err := bolt.Open(filepath.Join(t.TempDir(), "db"))
			w.check(err)
			defer file.Close()
			cfg, err := config.Parse("useby.yaml", []byte(configuration))
			w.check(err)
			log := slog.New(slog.DiscardHandler)
			handler := httpapi.New(control.New(cfg, store.NewTasks(file, w, w, log), w, log), log)
			w.useby, err = client.New(t.Context(), inmemory.URL, client.Options{Transport: inmemory.Serve(t, w.gateway(handler)).Transport})
			w.check(err)
			w.agent = inmemory.NewAgent(t, a2asrv.AgentExecutorFunc(w.execute))
			test(w)
			// Whatever is in the background must end by itself, or the bubble says so.
			<-time.After(2 * time.Hour)
		})
	})
}

func (w *world) note(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) gateway(next http.Handler) http.Handler {
	return http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var fails, hangs bool
		w.note(func() {
			fails, hangs = w.failing != "" && strings.Contains(r.URL.Path, w.failing), w.hanging != "" && strings.Contains(r.URL.Path, w.hanging)
			if r.Method == http.MethodPost {
				w.posts = append(w.posts, r.URL.Path+" "+string(body))
			}
		})
		reply.Header().Set("Date", w.Now().UTC().Format(http.TimeFormat))
		switch {
		case fails:
			reply.WriteHeader(http.StatusBadGateway)
		case w.partlyPaused && r.URL.Path == "/v1/agents":
			_, _ = io.WriteString(reply, `{"agents": [{"name": "quotes", "policy": "fresh", "partial": "pause"}]}`)
		case hangs:
			<-r.Context().Done()
		default:
			next.ServeHTTP(reply, r.WithContext(httpapi.WithCaller(r.Context(), "sender")))
		}
	})
}

func (w *world) execute(_ context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	w.note(func() { w.received = append(w.received, run) })
	return func(yield func(a2a.Event, error) bool) {
		order, end := run.Message.Parts[0].Text(), a2a.TaskStateCompleted
		if order == "chat" {
			yield(a2a.NewMessageForTask(a2a.MessageRoleAgent, run, a2a.NewTextPart("hello")), nil)
			return
		}
		if run.StoredTask == nil && !yield(a2a.NewSubmittedTask(run, run.Message), nil) {
			return
		}
		switch order {
		case "ask":
			end = a2a.TaskStateInputRequired
		case "dawdle":
			<-time.After(time.Hour)
		case "stream":
			for range 100 {
				<-time.After(100 * time.Millisecond)
				if !yield(a2a.NewArtifactEvent(run, a2a.NewTextPart("private")), nil) {
					return
				}
			}
		}
		yield(a2a.NewStatusUpdateEvent(run, end, nil), nil)
	}
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func (w *world) connect(agent string, options sender.Options) (*a2aclient.Client, *sender.Interceptor) {
	options.OnError = func(_ context.Context, err error) { w.note(func() { w.reported = append(w.reported, err) }) }
	interceptor := sender.New(w.useby, agent, options)
	return w.agent.Connect(w.T, interceptor), interceptor
}

func order(text string) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))}
}

func (w *world) send(ctx context.Context, agent *a2aclient.Client, request *a2a.SendMessageRequest) *a2a.Task {
	w.Helper()
	result, err := agent.SendMessage(ctx, request)
	w.check(err)
	return result.(*a2a.Task)
}

// stamp returns the time on the agent's latest message, from the test's start, or zero.
func (w *world) stamp() time.Duration {
	w.Helper()
	usefulBy, err := deadline.Read(w.received[len(w.received)-1].Message.Metadata)
	w.check(err)
	return w.since(usefulBy)
}

func (w *world) since(at time.Time) time.Duration {
	if at.IsZero() {
		return 0
	}
	return at.Sub(w.began)
}

func (w *world) tasks() (tasks []api.Task) {
	w.Helper()
	for task, err := range w.useby.Tasks(w.Context(), api.Filter{}) {
		w.check(err)
		tasks = append(tasks, task)
	}
	return tasks
}

// only returns the one task that useby has.
func (w *world) only() api.Task {
	w.Helper()
	tasks := w.tasks()
	equal(w, "tasks registered", len(tasks), 1)
	return tasks[0]
}

func (w *world) relays() (relays []string) {
	w.note(func() {
		for _, post := range w.posts {
			if strings.Contains(post, "/events ") {
				relays = append(relays, post)
			}
		}
	})
	return relays
}

func (w *world) reports(phrases ...string) {
	w.Helper()
	if len(w.reported) != len(phrases) {
		w.Fatalf("reported %q, want %q", w.reported, phrases)
	}
	for i, phrase := range phrases {
		equal(w, w.reported[i].Error(), strings.Contains(w.reported[i].Error(), phrase), true)
	}
}
