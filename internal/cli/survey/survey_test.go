package survey_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/cli/survey"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// everyStatePool has one task, which is in whichever state is asked for.
type everyStatePool struct{ survey.Pool }

func (everyStatePool) ListTasks(_ context.Context, _ string, state api.State, _ string) (adopt.Page, error) {
	return adopt.Page{Tasks: []adopt.Listed{{TaskID: "t", Snapshot: task.Snapshot{State: state}}}, Unreadable: 1}, nil
}

func TestATaskThatMovesDuringAPassIsCountedOnce(t *testing.T) {
	got, err := survey.List(t.Context(), everyStatePool{}, config.Agent{}, func(int) {})
	if err != nil || len(got.Open) != 1 || got.Open[0].State != api.StateAuthRequired || got.Unreadable != 4 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestASurveyRetriesAfterARateLimit(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const working = `{"id": "t", "status": {"state": "working"}}`
		switch {
		case calls.Add(1)%3 == 1 || r.URL.Path == "/tasks/never":
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/tasks":
			fmt.Fprint(w, `{"tasks": [`+working+`]}`)
		default:
			fmt.Fprint(w, working)
		}
	}))
	defer server.Close()
	cfg, err := config.Parse("useby.yaml", fmt.Appendf(nil, "agents: {a: {url: %q, maxConcurrent: 1, endpoint: {binding: rest}}}", server.URL))
	if err != nil {
		t.Fatal(err)
	}
	pool := new(noWaitPool)
	pool.Pool = agent.New(cfg.Agents, agent.Options{Now: pool.now})
	defer pool.Close()

	if got, err := survey.List(t.Context(), pool, cfg.Agents["a"], func(int) {}); err != nil || len(got.Open) != 1 {
		t.Errorf("List = %+v, %v", got, err)
	}
	got, err := survey.LookUp(t.Context(), pool, cfg.Agents["a"], []string{"never", "t"}, func(int) {})
	if err != nil || len(got.Open) != 1 || len(got.Failed) != 1 || got.Failed[0].TaskID != "never" {
		t.Errorf("LookUp = %+v, %v", got, err)
	}
}

// rateLimitedPool fails every call for a minute, and never says how long to wait.
type rateLimitedPool struct {
	everyStatePool
	err   error
	until time.Time
}

func (r rateLimitedPool) ListTasks(ctx context.Context, name string, state api.State, token string) (adopt.Page, error) {
	if time.Now().Before(r.until) {
		return adopt.Page{}, r.err
	}
	return r.everyStatePool.ListTasks(ctx, name, state, token)
}

func (rateLimitedPool) WaitForBackoff(context.Context, string) bool { return false }

func TestASurveyBacksOffOnlyFromARateLimit(t *testing.T) {
	fault := &task.Fault{Kind: task.FaultUnreachable, Text: "not now"}
	for cause, want := range map[error]int{agent.Throttled{Fault: fault}: 1, fault: 0} {
		synctest.Test(t, func(t *testing.T) {
			got, err := survey.List(t.Context(), rateLimitedPool{err: cause, until: time.Now().Add(time.Minute)}, config.Agent{}, func(int) {})
			if len(got.Open) != want || (err == nil) != (want == 1) {
				t.Errorf("after %#v, List = %+v, %v", cause, got, err)
			}
		})
	}
}

// noWaitPool is a pool whose clock jumps over every wait.
type noWaitPool struct {
	*agent.Pool
	jumps atomic.Int64
}

func (h *noWaitPool) now() time.Time {
	return time.Now().Add(time.Duration(h.jumps.Load()) * time.Minute)
}

func (h *noWaitPool) WaitForBackoff(context.Context, string) bool {
	h.jumps.Add(1)
	return true
}

func TestCheckNoDuplicateAgreesWithTheConfiguration(t *testing.T) {
	for other, alone := range map[string]bool{
		"url: 'https://a'":                                 false,
		"url: 'https://a/', policy: durable":               false,
		"url: 'https://a', endpoint: {binding: rest}":      false,
		"url: 'https://b'":                                 true,
		"url: 'https://a', tenant: acme":                   true,
		"url: 'https://a', cardUrl: 'https://a/card'":      true,
		"url: 'https://a', endpoint: {url: 'https://a/x'}": true,
	} {
		const source = "agents: {a: {url: 'https://a'%s}, b: {%s}}"
		cfg, err := config.Parse("useby.yaml", fmt.Appendf(nil, source, "", other))
		if err != nil {
			t.Fatal(err)
		}
		_, refused := config.Parse("useby.yaml", fmt.Appendf(nil, source, ", adopt: {every: 5m}", other))
		if err := survey.CheckNoDuplicate(cfg.Agents, "a"); (err == nil) != alone || (refused == nil) != alone {
			t.Errorf("beside {%s}: the survey says %v, and the configuration %v", other, err, refused)
		}
	}
}
