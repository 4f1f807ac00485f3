package probe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
)

// fakeAgent is an agent with one task, and a clock that jumps to whatever it is asked to wait for.
type fakeAgent struct {
	// running returns the JSON fields of the open task. By default it is working, with no
	// progress.
	running func(f *fakeAgent) string
	// onCancel returns the reply's error, if any. By default it ends the task.
	onCancel func(f *fakeAgent) string
	// hides is the token that gets TaskNotFound. hangs is the method that gets no reply.
	hides, hangs string
	started      string

	mu             sync.Mutex
	age, endsAt    time.Duration
	ending         string
	reads, cancels int
}

func (f *fakeAgent) Now() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return time.Unix(0, 0).Add(f.age)
}

func (f *fakeAgent) SleepUntil(ctx context.Context, t time.Time) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.age = max(f.age, t.Sub(time.Unix(0, 0)))
	return ctx.Err()
}

func ends(state string, after time.Duration) func(*fakeAgent) string {
	return func(f *fakeAgent) string { f.ending, f.endsAt = state, f.age+after; return "" }
}

func (f *fakeAgent) task() string {
	members := `"status":{"state":"working"}`
	if f.ending != "" && f.age >= f.endsAt {
		members = `"status":{"state":"` + f.ending + `"}`
	} else if f.running != nil {
		members = f.running(f)
	}
	return `{"id":"t1",` + members + `}`
}

func (f *fakeAgent) answer(method, token string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case method == "SendMessage":
		return `"result":` + cmp.Or(f.started, `{"task":`+f.task()+`}`)
	case token == f.hides:
		return `"error":{"code":-32001}`
	case method == "GetTask":
		f.reads++
	case f.onCancel == nil:
		f.cancels++
		ends("canceled", 0)(f)
	default:
		f.cancels++
		if code := f.onCancel(f); code != "" {
			return `"error":{"code":` + code + `}`
		}
	}
	return `"result":` + f.task()
}

func (f *fakeAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var call struct{ Method string }
	_ = json.NewDecoder(r.Body).Decode(&call)
	answer := f.answer(call.Method, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	if call.Method == f.hangs {
		<-r.Context().Done()
		return
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":"1",%s}`, answer)
}

// fakeSecrets is a secret store in which each secret's value is its name.
type fakeSecrets struct{}

func (fakeSecrets) Secret(_ context.Context, name string) (string, error) { return name, nil }

func (f *fakeAgent) options(t *testing.T) Options {
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	opts := Options{
		Agent: config.Agent{
			Name: "a", URL: server.URL, Timeout: time.Minute, MaxConcurrent: 1, Auth: &config.Auth{Type: config.Bearer, Secret: "useby"},
			Endpoint: &config.Endpoint{URL: server.URL, Binding: config.JSONRPC, Version: config.Version10},
		},
		Message: "work", SenderSecret: "sender", Watch: DefaultWatch, Clock: f, OnStage: func(string) {},
	}
	if opts.Calls.Secrets = (fakeSecrets{}); f.hangs != "" {
		opts.Agent.Timeout = 2 * time.Second
	}
	return opts
}

// summary formats a result on one line. Suitable clocks get "+", and unsuitable ones "-".
func summary(r Result) string {
	text := fmt.Sprintf("visible %s, progress %v, noise %v", r.Visible, r.Progress, r.Noise)
	if r.Cancel != nil {
		text += ", " + string(r.Cancel.Effect)
	}
	for _, c := range r.Clocks {
		if c.Suits != "unknown" {
			text += map[bool]string{true: " +", false: " -"}[c.Suits == "yes"] + string(c.Clock)
		}
	}
	return text
}

func TestWhatAProbeFinds(t *testing.T) {
	const silent = "visible yes, progress [], noise [], %s +ttl +submitted +working -idle +orphaned"
	percent := func(f *fakeAgent) string { return fmt.Sprintf(`"metadata":{"percent":%d}`, f.age/time.Second) }
	reports := func(f *fakeAgent) string { return `"status":{"state":"working"},` + percent(f) }
	stamps := func(f *fakeAgent) string {
		return fmt.Sprintf(`"status":{"state":"working","timestamp":"%d"},%s`, f.reads, percent(f))
	}
	for name, c := range map[string]struct {
		agent   *fakeAgent
		ignored string
		want    string
		// fix is expected in the only problem, and note in the notes.
		fix, note string
	}{
		"a good agent": {agent: &fakeAgent{running: reports}, want: "visible yes, progress [metadata], noise [], canceled +ttl +submitted +working +idle +orphaned"},
		"a silent one": {agent: &fakeAgent{}, want: fmt.Sprintf(silent, "canceled")},
		"one early update": {
			agent: &fakeAgent{running: func(f *fakeAgent) string {
				return fmt.Sprintf(`"status":{"state":"working"},"history":[%t]`, f.age > time.Second)
			}},
			want: "visible yes, progress [history], noise [], canceled +ttl +submitted +working +orphaned",
		},
		"one that stays submitted": {
			agent: &fakeAgent{running: func(*fakeAgent) string { return `"status":{"state":"submitted"}` }},
			want:  "visible yes, progress [], noise [], canceled +ttl -submitted -working -idle +orphaned",
		},
		"one that asks": {
			agent: &fakeAgent{running: func(*fakeAgent) string { return `"status":{"state":"input-required"}` }},
			want:  "visible yes, progress [], noise [], canceled +ttl +submitted +input-required +orphaned",
		},
		"noise": {
			agent: &fakeAgent{running: stamps}, fix: "ignoreChanges: [timestamp]",
			want: "visible yes, progress [metadata], noise [timestamp], canceled +ttl +submitted +working -input-required -auth-required -idle +orphaned",
		},
		"noise that is ignored": {
			agent: &fakeAgent{running: stamps}, ignored: "timestamp",
			want: "visible yes, progress [metadata], noise [timestamp], canceled +ttl +submitted +working +idle +orphaned",
		},
		"progress that is ignored": {
			agent: &fakeAgent{running: reports}, ignored: "metadata", note: "could cancel live work",
			want: "visible yes, progress [metadata], noise [], canceled +ttl +submitted +working -idle +orphaned",
		},
		"a hidden task":       {agent: &fakeAgent{hides: "useby"}, want: "visible no, progress [], noise []", fix: "the sender's identity", note: "cancelled with the credential that started it"},
		"a cancel that fails": {agent: &fakeAgent{onCancel: ends("failed", 0)}, want: fmt.Sprintf(silent, "failed"), note: "marks a cancelled task failed"},
		"a busy agent": {
			agent: &fakeAgent{onCancel: func(f *fakeAgent) string {
				if f.cancels < 3 {
					return "-32054"
				}
				return ends("canceled", 0)(f)
			}},
			want: fmt.Sprintf(silent, "canceled"),
		},
		"a URL that is signed each second": {
			agent: &fakeAgent{running: func(f *fakeAgent) string {
				return fmt.Sprintf(`"status":{"state":"working"},"artifacts":["%03d"]`, f.age/time.Second)
			}},
			want: "visible yes, progress [], noise [artifacts], canceled +ttl +submitted +working -input-required -auth-required -idle +orphaned", fix: "[artifacts]",
		},
		"a slow cancel":        {agent: &fakeAgent{onCancel: ends("canceled", 5*time.Second)}, want: fmt.Sprintf(silent, "canceled"), note: "escalate such a cancel"},
		"a refused cancel":     {agent: &fakeAgent{onCancel: func(*fakeAgent) string { return "-32002" }}, want: fmt.Sprintf(silent, "refused"), fix: "stop the work", note: "may still be running"},
		"an ignored cancel":    {agent: &fakeAgent{onCancel: func(*fakeAgent) string { return "" }}, want: fmt.Sprintf(silent, "ignored"), fix: "stop the work"},
		"a hung cancel":        {agent: &fakeAgent{onCancel: func(*fakeAgent) string { return "" }, hangs: "CancelTask"}, want: fmt.Sprintf(silent, "hung"), fix: "stop the work"},
		"only its reply hangs": {agent: &fakeAgent{hangs: "CancelTask"}, want: fmt.Sprintf(silent, "canceled"), fix: "return once it has set the state"},
		"a cancel that queues": {agent: &fakeAgent{onCancel: ends("completed", time.Second)}, want: fmt.Sprintf(silent, "finished"), fix: "takes the agent longer"},
		"a task that is soon over": {
			agent: &fakeAgent{ending: "completed", endsAt: time.Second}, fix: "takes the agent longer",
			want: "visible yes, progress [], noise [] +ttl +submitted +working -idle +orphaned",
		},
		"a reply with no task": {agent: &fakeAgent{started: `{"message":{"messageId":"m"}}`}, want: "visible unknown, progress [], noise []", fix: "takes some work"},
		"an agent that blocks": {agent: &fakeAgent{hangs: "SendMessage"}, want: "visible unknown, progress [], noise []", fix: "not to block"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts := c.agent.options(t)
			opts.Agent.IgnoreChanges = task.PartsNamed(c.ignored)
			got, err := Run(t.Context(), opts)
			if err != nil || summary(got) != c.want {
				t.Errorf("got  %s (%v)\nwant %s", summary(got), err, c.want)
			}
			if len(got.Problems) != min(len(c.fix), 1) || c.fix != "" && !strings.Contains(got.Problems[0].Fix, c.fix) {
				t.Errorf("the problems are %q, want the fix %q", got.Problems, c.fix)
			}
			if !strings.Contains(fmt.Sprint(got.Notes), c.note) {
				t.Errorf("the notes are %q, want %q", got.Notes, c.note)
			}
		})
	}
}

func TestAProbeTimesTheCancel(t *testing.T) {
	f := &fakeAgent{onCancel: ends("canceled", time.Second)}
	opts := f.options(t)
	opts.SenderSecret = ""
	got, err := Run(t.Context(), opts)
	if err != nil || got.Cancel.ReplyMs != 0 || *got.Cancel.EndedMs != 1000 || got.LongestSilenceMs != 5000 || f.cancels != 1 {
		t.Errorf("got %+v and %+v (%v), after %d cancels", got, got.Cancel, err, f.cancels)
	}
	if !strings.Contains(fmt.Sprint(got.Notes), "--sender-secret") {
		t.Errorf("nothing says that one credential proves little: %q", got.Notes)
	}
}

func TestAnInterruptedProbeStillCancelsItsTask(t *testing.T) {
	for _, sender := range []string{"", "sender"} {
		f := new(fakeAgent)
		ctx, interrupt := context.WithCancel(t.Context())
		opts := f.options(t)
		opts.SenderSecret, opts.OnStage = sender, func(string) { interrupt() }
		if _, err := Run(ctx, opts); !errors.Is(err, context.Canceled) || f.ending != "canceled" {
			t.Errorf("got %v, and the task ended as %q", err, f.ending)
		}
	}
}
