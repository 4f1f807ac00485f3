package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	rightToken = "right-0f6c1d2e"
	wrongToken = "wrong-7b93aa41"

	guestAgents = `
  guarded: {url: %[1]s, timeout: 5s, push: true, auth: {type: bearer, secret: right-token}}
  locked-out: {url: %[1]s, timeout: 5s, auth: {type: bearer, secret: wrong-token}}
  adopting: {url: %[2]s, timeout: 5s, policy: reaps, adopt: {every: 1s}}
  sessions: {url: %[3]s, timeout: 5s, taskHeaders: [X-Session]}
  cannot-push: {url: %[3]s, timeout: 5s, push: true}
`
	guestWebhook = `
  - {webhook: %s/guarded, agents: [guarded], events: [registered, state-changed, escalated, cancel-requested, cancel-refused, closed]}
`
	guestPolicies = `
  distant: {poll: 1h}
  reaps: {poll: 1s, clocks: {input-required: 2s}}
`
)

// withAgentSecrets adds the secrets that the guests' configuration names.
func withAgentSecrets(secrets map[string]string) map[string]string {
	secrets["right-token"], secrets["wrong-token"] = rightToken, wrongToken
	return secrets
}

// guests are agents that one runtime has for one test. Shared, each runtime would
// adopt the other's tasks.
type guests struct{ guarded, adopting *sampleagent.Agent }

func (s *scene) deployGuests() guests {
	launch := func(options sampleagent.Options) *sampleagent.Agent {
		a := must(sampleagent.Start(options)).in(s)
		s.Cleanup(a.Close)
		return a
	}
	g := guests{
		guarded:  launch(sampleagent.Options{Push: true, Credential: sampleagent.Credential{Header: "Authorization", Value: "Bearer " + rightToken}}),
		adopting: launch(sampleagent.Options{ListTasks: true}),
	}
	s.check(s.runtime.Deploy(s.Context(), strings.NewReplacer(
		"\nagents:\n", "\nagents:"+fmt.Sprintf(guestAgents, g.guarded.URL, g.adopting.URL, agent.URL),
		"\nnotify:\n", "\nnotify:"+fmt.Sprintf(guestWebhook, receiver.URL),
		"\npolicies:\n", "\npolicies:"+guestPolicies,
	).Replace(configuration())))
	return g
}

// watchAt is watch, on another sample agent.
func (s *scene) watchAt(a *sampleagent.Agent, script script, reg registration) *watched {
	s.Helper()
	started := must(a.NewTask(s.Context(), script)).in(s)
	reg.TaskID = started.ID
	return (&watched{Task: started, s: s, reg: reg}).register()
}

func TestAgents(t *testing.T) {
	onBoth(t, scenario{"join and leave", func(s *scene) {
		g := s.deployGuests()
		staying := s.watch(script{}, registration{Agent: "sessions", Policy: "watched"})
		s.Run("while there", func(t *testing.T) {
			tell(t, s.runtime, []scenario{
				{"a relayed event retires a task", relayedEventRetires},
				{"a push retires a task, beside the sender's own", g.pushRetires},
				{"adoption finds and enforces, and respects a release", g.adoptionEnforces},
				{"a rejected credential is escalated once", g.rejectedOnce},
				{"a task's headers reach the agent", headersReach},
				{"no secret or content is kept or shown", g.nothingLeaks},
			})
		})

		s.check(s.runtime.Deploy(s.Context(), configuration()))
		contains(s, "the escalation", staying.event(api.EventEscalated).Reason, "no longer in the configuration")
		looks := len(staying.Looks())
		must(s.api().Cancel(s.Context(), staying.first.ID, api.Why{})).in(s)
		equal(s, "escalations", staying.swept(2).Escalations, 1)
		equal(s, "looks after the agent left", len(staying.Looks())-looks, 0)
		staying.neverCancelled()
		staying.release()
	}})
}

func contains(s *scene, what, got, want string) {
	s.Helper()
	if !strings.Contains(got, want) {
		s.Fatalf("%s is %.300q, want it to hold %q", what, got, want)
	}
}

// swept waits for n more sweeps of the task, whether or not their looks succeed.
func (w *watched) swept(n int) api.Task {
	w.s.Helper()
	t := w.get()
	for range n {
		due := t.NextLookAt
		t = w.until("another sweep", func(t api.Task) bool { return t.NextLookAt.After(due) })
	}
	return t
}

func (w *watched) release() {
	w.s.Helper()
	must(w.s.api().Release(w.s.Context(), w.first.ID, api.Why{})).in(w.s)
}

// resting waits for the first look, and checks that no routine one will follow
// while a test has patience.
func (w *watched) resting() {
	w.s.Helper()
	w.event(api.EventStateChanged)
	equal(w.s, "the next look is far off", time.Until(w.get().NextLookAt) > 2*patience, true)
}

// pushAddress waits for useby to ask for the task's pushes, and returns where to.
func (w *watched) pushAddress() string {
	w.s.Helper()
	url := w.s.runtime.URL() + "/v1/push/" + w.first.ID
	w.s.await("a push configuration", func() bool { return slices.Contains(w.PushURLs(), url) })
	return url
}

// post sends JSON, with a bearer token unless that is empty, and returns the status.
func (s *scene) post(url, token, body string) int {
	s.Helper()
	req := must(http.NewRequestWithContext(s.Context(), http.MethodPost, url, strings.NewReader(body))).in(s)
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := http.DefaultClient.Do(req)
	s.check(err)
	s.check(reply.Body.Close())
	return reply.StatusCode
}

// relay passes on the news that the task has completed, true or not.
func (w *watched) relay(message string) {
	w.s.Helper()
	event := fmt.Sprintf(`{"statusUpdate": {"taskId": %q, "status": {"state": "TASK_STATE_COMPLETED", "message": {"parts": [{"text": %q}]}}}}`, w.ID, message)
	equal(w.s, "the reply to a relayed event", w.s.post(w.s.runtime.URL()+"/v1/tasks/"+w.first.ID+"/events", "", event), http.StatusAccepted)
}

func relayedEventRetires(s *scene) {
	w := s.watch(script{}, registration{Policy: "distant"})
	w.resting()
	w.set(api.StateFailed, "")
	w.relay("")
	t, _ := w.closes(api.OutcomeFinished)
	equal(s, "the state, which is the look's and not the event's", t.State, api.StateFailed)
}

func (g guests) pushRetires(s *scene) {
	var heard atomic.Int32
	sender := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { heard.Add(1) }))
	defer sender.Close()
	started := must(g.guarded.NewTask(s.Context(), script{})).in(s)
	s.check(started.PushTo(s.Context(), sender.URL))
	w := (&watched{Task: started, s: s, reg: registration{Agent: "guarded", TaskID: started.ID, Policy: "distant"}}).register()
	w.resting()
	url := w.pushAddress()

	for _, token := range []string{"", "guess", rightToken} {
		equal(s, "the reply to the token "+token, s.post(url, token, "{}"), http.StatusUnauthorized)
	}
	w.resting()
	w.finishes()
	equal(s, "pushes to the sender", heard.Load(), 1)
	equal(s, "the reply for a closed task", s.post(url, w.PushToken(url), "not JSON"), http.StatusAccepted)
}

func (g guests) adoptionEnforces(s *scene) {
	found := func(state api.State) *watched {
		w := &watched{Task: must(g.adopting.NewTask(s.Context(), script{State: state})).in(s), s: s}
		s.await("adoption", func() bool {
			for t, err := range s.api().Tasks(s.Context(), api.Filter{Agent: "adopting", TaskID: w.ID}) {
				w.first = must(t, err).in(s)
			}
			return w.first.Adopted
		})
		return w
	}
	spared := found(api.StateWorking)
	spared.release()
	spared.set(api.StateInputRequired, "")

	// The pass that finds this one lists the other too.
	began := time.Now()
	_, row := found(api.StateInputRequired).expires(policy.InputRequired, began.Add(2*time.Second))
	equal(s, "the row's adopted", row.Adopted, true)
	equal(s, "the released task's outcome", spared.get().Outcome, api.OutcomeReleased)
	spared.neverCancelled()
	s.await("a pass that finds only the released task", func() bool { return strings.Contains(s.useby("agents"), "1 open task") })
}

func (g guests) rejectedOnce(s *scene) {
	var tasks []*watched
	for range 3 {
		tasks = append(tasks, s.watchAt(g.guarded, script{}, registration{Agent: "locked-out", Policy: "watched"}))
	}
	escalations := 0
	for _, w := range tasks {
		t := w.swept(2)
		contains(s, "lastError", t.LastError, "rejected useby's credential")
		escalations += t.Escalations
	}
	equal(s, "escalations", escalations, 1)
	for _, w := range tasks {
		w.release()
	}
	s.holdsNone(tasks[0], wrongToken, sampleagent.ErrorText)
}

func headersReach(s *scene) {
	inSession := script{Session: sampleagent.Credential{Header: "X-Session", Value: "s-1"}}
	without := s.watch(inSession, registration{Agent: "sessions", Policy: "watched"})
	with := s.watch(inSession, registration{Agent: "sessions", TTL: ttl(2 * time.Second), Headers: map[string]string{"x-session": "s-1"}})
	with.expires(policy.TTL, with.first.UsefulBy)
	equal(s, "the state with no header", without.swept(1).State, api.StateUnknown)
	without.release()
}
