package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// cancelAfterHour has one clock, which cancels after an hour.
func cancelAfterHour(clock policy.Clock) policy.Policy {
	return policy.New(map[policy.Clock]policy.Rule{clock: {Limit: policy.Duration(time.Hour), Then: []policy.Step{{Action: policy.Cancel}}}})
}

// untilAge sweeps the task whenever it is due before an age.
func (w *fixture) untilAge(age time.Duration) {
	w.t.Helper()
	w.until(func() bool { return w.Due.Sub(w.CreatedAt).Std() > age })
}

// wantExpiry checks that the task is cancelled, and not before an age.
func (w *fixture) wantExpiry(notBefore time.Duration) {
	w.t.Helper()
	w.untilClosed()
	if got := taskview.Of(w.Record); got.Outcome != api.OutcomeExpired || got.ClosedAt.Sub(got.CreatedAt) < notBefore || got.Escalations != 0 {
		w.t.Fatalf("want it to expire after %s with nobody told; got %+v", notBefore, got)
	}
}

// scriptedAgent is an agent whose one task, t1, is whatever its functions say.
type scriptedAgent struct {
	// get returns the task's members after its id. age is by useby's clock.
	get func(age time.Duration) string
	// cancel returns the reply's status and body, and may replace get. By default it complies.
	cancel func(s *scriptedAgent) (int, string)

	mu             sync.Mutex
	fixture        *fixture
	created        time.Time
	reads, cancels int
}

func always(members string) func(time.Duration) string {
	return func(time.Duration) string { return members }
}

func inState(state string) string { return `"status":{"state":"` + state + `"}` }

func (s *scriptedAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	if !strings.Contains(string(body), `"CancelTask"`) {
		s.reads++
	} else if s.cancels++; s.cancel != nil {
		responds(s.cancel(s))(w, r)
		return
	} else {
		s.get = always(inState("TASK_STATE_CANCELED"))
	}
	responds(200, s.task())(w, r)
}

func (s *scriptedAgent) task() string {
	return rpc(`{"id":"t1",` + s.get(s.fixture.Now().Sub(s.created)) + `}`)
}

func (s *scriptedAgent) start(t *testing.T, clock policy.Clock, ignored ...string) *fixture {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	settings := endpointAt(server.URL)
	settings.IgnoreChanges = task.PartsNamed(ignored...)
	s.fixture = registerUnder(t, settings, api.Registration{TaskID: "t1"}, cancelAfterHour(clock))
	s.created = s.fixture.Now()
	return s.fixture
}

const (
	asking  = `"status":{"state":"TASK_STATE_INPUT_REQUIRED","timestamp":"2026-01-02T03:04:05Z"}`
	atWork  = `"status":{"state":"TASK_STATE_WORKING","timestamp":"2026-01-02T03:04:05Z"}`
	workFor = 5 * time.Hour
)

func TestLiveWorkIsNotCancelled(t *testing.T) {
	for name, c := range map[string]struct {
		clock policy.Clock
		// format takes a number that rises every so often, for five hours.
		format string
		every  time.Duration
	}{
		"artifacts grow under a question": {policy.InputRequired, asking + `,"artifacts":[{"parts":[{"text":"%d"}]}]`, time.Minute},
		"an artifact is replaced":         {policy.Idle, atWork + `,"artifacts":[{"parts":[{"text":"%06d"}]}]`, 3 * time.Second},
		"only the history changes":        {policy.Idle, atWork + `,"history":[{"messageId":"%d"}]`, 50 * time.Minute},
		"only the metadata changes":       {policy.Idle, inState("working") + `,"metadata":{"percent":%d}`, 50 * time.Minute},
		"only a later version's field":    {policy.InputRequired, asking + `,"generation":%d`, 50 * time.Minute},
		"a heartbeat each tenth second":   {policy.Idle, `"status":{"state":"working","timestamp":"%d"}`, time.Second / 10},
		"a heartbeat under a question":    {policy.InputRequired, `"status":{"state":"input-required","timestamp":"%d"}`, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			s := &scriptedAgent{get: func(age time.Duration) string { return fmt.Sprintf(c.format, min(age, workFor)/c.every) }}
			s.start(t, c.clock).wantExpiry(workFor + time.Hour)
		})
	}
	t.Run("an artifact grows faster than useby reads", func(t *testing.T) {
		s, text := new(scriptedAgent), ""
		s.get = func(age time.Duration) string {
			if age < workFor {
				text += "token "
			}
			return atWork + `,"artifacts":[{"parts":[{"text":"` + text + `"}]}]`
		}
		s.start(t, policy.Idle).wantExpiry(workFor)
	})
}

func TestNoiseIsEscalatedAndThenIgnored(t *testing.T) {
	for part, c := range map[string]struct {
		clock policy.Clock
		// format takes a number that is new at each read.
		format string
	}{
		"timestamp": {policy.InputRequired, `"status":{"state":"input-required","timestamp":"2026-01-02T03:04:05.%06dZ"}`},
		"message":   {policy.InputRequired, `"status":{"state":"input-required","message":{"messageId":"%d"}}`},
		"history":   {policy.Idle, atWork + `,"history":[{"messageId":"%d"}]`},
		"artifacts": {policy.Idle, atWork + `,"artifacts":[{"parts":[{"url":"https://files.example.com/a?signature=%06d"}]}]`},
		"metadata":  {policy.Idle, atWork + `,"metadata":{"accessedAt":%d}`},
		"other":     {policy.Idle, atWork + `,"lastRead":%d`},
	} {
		noisy := func() *scriptedAgent {
			s := new(scriptedAgent)
			s.get = func(time.Duration) string { return fmt.Sprintf(c.format, s.reads) }
			return s
		}
		t.Run(part, func(t *testing.T) {
			w := noisy().start(t, c.clock)
			w.untilAge(24 * time.Hour)
			got := taskview.Of(w.Record)
			last := got.History[len(got.History)-1]
			if len(got.History) != 3 || last.Type != api.EventEscalated || last.Clock != c.clock || !strings.Contains(last.Reason, "ignoreChanges: ["+part+"]") ||
				last.At.Sub(got.CreatedAt).Truncate(time.Minute) != time.Hour {
				t.Errorf("want one escalation after an hour; got %+v", got.History)
			}
			noisy().start(t, c.clock, part).wantExpiry(time.Hour)
		})
	}
}

func TestASignedURLIsNoise(t *testing.T) {
	for name, signature := range map[string]func(age time.Duration, reads int) string{
		"with the time in whole seconds": func(age time.Duration, _ int) string { return fmt.Sprintf("%06d", age/time.Second) },
		"of a length that varies": func(_ time.Duration, reads int) string {
			return fmt.Sprintf("%04d", reads) + strings.Repeat("%2B", reads%2)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := new(scriptedAgent)
			s.get = func(age time.Duration) string {
				return atWork + `,"artifacts":[{"parts":[{"url":"https://files.example.com/a?` + signature(age, s.reads) + `"}]}]`
			}
			w := s.start(t, policy.Idle)
			if w.untilAge(62 * time.Minute); w.Counts.Escalations != 1 || !w.Open() {
				t.Errorf("want one escalation after an hour; got %+v", taskview.Of(w.Record).History)
			}
		})
	}
}

func TestTheOutcomeMatchesTheAgentsState(t *testing.T) {
	const busy = `{"code":%d,"message":"Session operation in progress, please retry"}`
	// later has the task end a second after the cancel's reply.
	later := func(s *scriptedAgent, state string) {
		ends := s.fixture.Now().Sub(s.created) + time.Second
		s.get = func(age time.Duration) string {
			if age < ends {
				return asking
			}
			return inState(state)
		}
	}
	busyAtFirst := func(status, code int) func(s *scriptedAgent) (int, string) {
		return func(s *scriptedAgent) (int, string) {
			if s.cancels < 5 {
				return status, fmt.Sprintf(busy, code)
			}
			s.get = always(inState("canceled"))
			return 200, s.task()
		}
	}
	for name, c := range map[string]struct {
		cancel   func(s *scriptedAgent) (int, string)
		state    api.State
		refusals int
	}{
		"failed in the reply":       {func(s *scriptedAgent) (int, string) { s.get = always(inState("failed")); return 200, s.task() }, api.StateFailed, 0},
		"failed behind an error":    {func(s *scriptedAgent) (int, string) { s.get = always(inState("failed")); return 200, rpcError(-32603) }, api.StateFailed, 0},
		"failed a moment later":     {func(s *scriptedAgent) (int, string) { later(s, "failed"); return 200, rpcError(-32603) }, api.StateFailed, 1},
		"cancelled a moment later":  {func(s *scriptedAgent) (int, string) { later(s, "canceled"); return 200, s.task() }, api.StateCanceled, 1},
		"AgentCore is busy":         {busyAtFirst(409, -32054), api.StateCanceled, 0},
		"AgentCore limits the rate": {busyAtFirst(409, -32053), api.StateCanceled, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := (&scriptedAgent{get: always(asking), cancel: c.cancel}).start(t, policy.InputRequired)
			w.wantExpiry(time.Hour)
			w.want(api.OutcomeExpired, c.state, c.refusals)
		})
	}

	t.Run("each cancel draws a new question", func(t *testing.T) {
		s := &scriptedAgent{get: always(asking), cancel: func(s *scriptedAgent) (int, string) {
			s.get = always(fmt.Sprintf(`"status":{"state":"input-required","message":{"messageId":"%d"}}`, s.cancels))
			return 200, s.task()
		}}
		w := s.start(t, policy.InputRequired)
		w.untilAge(12 * time.Hour)
		if w.want("", api.StateInputRequired, 3); s.cancels != 3 || w.Counts.Escalations != 1 {
			t.Errorf("%d cancels and %d escalations, want 3 and 1", s.cancels, w.Counts.Escalations)
		}
	})

	t.Run("an internal error that means TaskNotFound", func(t *testing.T) {
		server := httptest.NewServer(responds(200, `{"jsonrpc":"2.0","id":"1","error":{"code":-32603,"message":"Task not found: t"}}`))
		defer server.Close()
		w := register(t, endpointAt(server.URL), "t")
		w.untilClosed()
		w.want(api.OutcomeLost, api.StateUnknown, 0)
		if got := newPool(t, endpointAt(server.URL), Options{}).Check(t.Context(), "a"); got.Problem != nil {
			t.Errorf("the check found %+v", got.Problem)
		}
	})
}

func TestWhetherAFailedCancelMayHaveWorked(t *testing.T) {
	type reply struct {
		handler http.HandlerFunc
		inDoubt bool
	}
	simulateEach(t, map[string]reply{
		"no connection":       {nil, false},
		"a rate limit":        {responds(429, ""), false},
		"no server behind it": {responds(503, ""), false},
		"a refusal":           {responds(200, rpcError(-32002)), false},
		"a gateway's timeout": {responds(504, ""), true},
		"an empty reply":      {responds(204, ""), true},
		"a broken connection": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, true},
	}, func(t *testing.T, n *network, c reply) {
		n.serve("agent", c.handler)
		if _, fault := n.session(endpointAgent(config.JSONRPC, config.Version10)).CancelTask(t.Context(), t1, expired); fault == nil || fault.InDoubt != c.inDoubt {
			t.Errorf("got %+v", fault)
		}
	})
}

func TestACancelCarriesItsClockAndReason(t *testing.T) {
	const want = `{"urn:useby:deadline:v1":{"clock":"ttl","reason":"outlived its ttl of 90s"}}`
	// A2A 0.3 has a place for it only in JSON-RPC.
	for _, options := range []sampleagent.Options{{}, {Binding: config.GRPC}, {Version: config.Version03}} {
		a := startSample(t, options)
		started := newTask(t, a, sampleagent.Script{})
		register(t, config.Agent{URL: a.URL}, started.ID).untilClosed()
		if got := strings.Replace(started.CancelMetadata(), "1m30s", "90s", 1); got != want {
			t.Errorf("%+v: the executor got %s, want %s", options, got, want)
		}
	}
	// a2a-go's server does not read the body of a cancel over REST.
	simulate(t, func(t *testing.T, n *network) {
		n.serve("agent", responds(200, working))
		_, fault := n.session(endpointAgent(config.REST, config.Version10)).CancelTask(t.Context(), t1, expired)
		wantKind(t, fault, "")
		var body struct{ Metadata json.RawMessage }
		if got := n.take()[0]; json.Unmarshal([]byte(got.body), &body) != nil || string(body.Metadata) != want || got.header.Get("Content-Type") != "application/json" {
			t.Errorf("over REST the agent got %s", got.body)
		}
	})
}
