package httpapi_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/shared/api"
)

const defaultConfig = `
agents:
  quotes: {url: "https://quotes.example.com", policy: fresh, taskHeaders: [X-Session]}
  renders: {url: "https://shared.example.com", policy: durable}
  helpdesk: {url: "https://shared.example.com", tenant: acme}
`

// server is the API on a real store, with a fake clock and no sweeper.
type server struct {
	*testing.T
	wallclock.System
	now     time.Time
	store   *bolt.Store
	handler http.Handler
}

func (s *server) Now() time.Time                               { return s.now }
func (s *server) Schedule(context.Context, store.Wakeup) error { return nil }

func newServer(t *testing.T) *server {
	t.Helper()
	store, err := bolt.Open(filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	s := &server{T: t, now: time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC), store: store}
	s.deploy(defaultConfig)
	return s
}

func (s *server) deploy(text string) {
	s.Helper()
	cfg, err := config.Parse("useby.yaml", []byte(text))
	if err != nil {
		s.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	s.handler = httpapi.New(control.New(cfg, store.NewTasks(s.store, s, s, log), s, log), log)
}

// request builds a request from a line such as "POST /v1/tasks".
func (s *server) request(line, body string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequestWithContext(httpapi.WithCaller(s.Context(), "sender"), method, target, strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	return r
}

func serve[Reply any](s *server, r *http.Request, status int) (reply Reply) {
	s.Helper()
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	if w.Code != status {
		s.Fatalf("%s %s = %d, want %d: %s", r.Method, r.URL, w.Code, status, w.Body)
	}
	if kind := w.Header().Get("Content-Type"); (kind == "application/problem+json") != (status >= 400) {
		s.Fatalf("status %d has Content-Type %q", status, kind)
	}
	if err := json.Unmarshal(w.Body.Bytes(), &reply); err != nil {
		s.Fatal(err)
	}
	return reply
}

func (s *server) task(line, body string, status int) api.Task {
	s.Helper()
	return serve[api.Task](s, s.request(line, body), status)
}

// register registers task "t" of the quotes agent, with more fields.
func (s *server) register(fields string, status int) api.Task {
	s.Helper()
	return s.task("POST /v1/tasks", registration(fields), status)
}

func registration(fields string) string {
	return `{"agent": "quotes", "taskId": "t"` + strings.TrimSuffix(", "+fields, ", ") + "}"
}

func (s *server) wantProblem(line, body string, status int, field, cause string) {
	s.Helper()
	p := serve[api.Problem](s, s.request(line, body), status)
	if p.Status != status || p.Field != field || !strings.Contains(p.Detail, cause) {
		s.Errorf("%s %.80s\n got %+v\nwant field %q and %q", line, body, p, field, cause)
	}
}

func (s *server) list(query string) api.TaskList {
	s.Helper()
	return serve[api.TaskList](s, s.request("GET /v1/tasks?"+query, ""), http.StatusOK)
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}
