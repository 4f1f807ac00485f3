package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/testkit/localaws"
	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/policy"
)

// victim is a useby serve that one test has to itself, to mistreat.
type victim struct {
	*scene
	*testbed.Serve
	dir string
	log *transcript
}

// transcript is a log in memory, which a full disk does not reach.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// hasLine reports whether one line of a log says both what failed and why.
func hasLine(log, what, why string) bool {
	return slices.ContainsFunc(strings.Split(log, "\n"), func(line string) bool {
		return strings.Contains(line, what) && strings.Contains(line, why)
	})
}

func startVictim(t *testing.T) victim {
	t.Parallel()
	v := victim{dir: t.TempDir(), log: new(transcript)}
	// The timeout sets how long a cancel that was cut off holds its task.
	config := fmt.Sprintf("agents: {main: {url: %q, timeout: 2s}}", agent.URL)
	v.Serve = must(testbed.StartServe(t.Context(), must(binary()).in(t), testbed.Options{Config: config, Dir: v.dir, Log: v.log})).in(t)
	v.scene = &scene{T: t, runtime: v.Serve}
	t.Cleanup(func() {
		v.Close()
		if text := v.log.String(); t.Failed() {
			t.Log("useby's log ends:\n" + text[max(len(text)-4000, 0):])
		}
	})
	return v
}

// tryToRegister sends a registration once, where the client would try again. It returns
// the problem, or nil if the task was acknowledged.
func (w *watched) tryToRegister() *api.Problem {
	w.s.Helper()
	body := bytes.NewReader(must(json.Marshal(w.reg)).in(w.s))
	response, err := http.Post(w.s.runtime.URL()+"/v1/tasks", "application/json", body)
	w.s.check(err)
	defer response.Body.Close()
	if response.StatusCode == http.StatusCreated {
		w.s.check(json.NewDecoder(response.Body).Decode(&w.first))
		return nil
	}
	problem := new(api.Problem)
	w.s.check(json.NewDecoder(response.Body).Decode(problem))
	return problem
}

// blamesTheStore checks that a caller was told what failed, and what to do.
func (s *scene) blamesTheStore(problem *api.Problem, cause string) {
	s.Helper()
	if problem == nil {
		s.Fatal("a registration was acknowledged that cannot have been stored")
	}
	s.refused(problem, http.StatusServiceUnavailable)
	s.says(problem.Detail, "the store failed", "safe to send again", cause)
}

// allExpire checks, reading the logs whole, that each task was cancelled no sooner than
// it should have been, and has its first event and one outcome on record.
func (s *scene) allExpire(notBefore map[*watched]time.Time) {
	s.Helper()
	outcomes, registered, ours := map[string]eventlog.Outcome{}, map[string]bool{}, map[string]bool{}
	for w := range notBefore {
		ours[w.first.ID] = true
	}
	s.await("every acknowledged task's rows", func() bool {
		for _, row := range must(testbed.Rows[eventlog.Outcome](s.Context(), s.runtime, eventlog.Outcomes)).in(s) {
			// Another scenario's task may have been registered again after a release.
			if other, seen := outcomes[row.ID]; seen && ours[row.ID] && other.EventID != row.EventID {
				s.Fatalf("two outcomes for one task:\n%+v\n%+v", other, row)
			}
			outcomes[row.ID] = row
		}
		for _, row := range must(testbed.Rows[eventlog.Event](s.Context(), s.runtime, eventlog.Events)).in(s) {
			registered[row.ID] = registered[row.ID] || row.Type == api.EventRegistered
		}
		for w := range notBefore {
			if _, closed := outcomes[w.first.ID]; !closed || !registered[w.first.ID] {
				return false
			}
		}
		return true
	})
	for w, at := range notBefore {
		equal(s, "the outcome of "+w.first.ID, outcomes[w.first.ID].Outcome, api.OutcomeExpired)
		equal(s, "the agent's state", w.State(), api.StateCanceled)
		if first := w.Cancels()[0]; first.Before(at) {
			s.Fatalf("the cancel of %s came %s early", w.first.ID, at.Sub(first))
		}
	}
}

func TestKill9InALoopUnderLoad(t *testing.T) {
	const kills, senders, tasksPerKill = 15, 8, 60
	v := startVictim(t)
	var (
		mu        sync.Mutex
		notBefore = map[*watched]time.Time{}
		sent      atomic.Int64
		stop      atomic.Bool
		sending   sync.WaitGroup
	)
	for range senders {
		sending.Go(func() {
			for !stop.Load() {
				if w, at := v.promise(sent.Add(1)); w != nil {
					mu.Lock()
					notBefore[w] = at
					mu.Unlock()
				}
			}
		})
	}
	finish := func() {
		stop.Store(true)
		sending.Wait()
	}
	defer finish()

	acknowledged := func() int {
		mu.Lock()
		defer mu.Unlock()
		return len(notBefore)
	}
	for range kills {
		goal := acknowledged() + tasksPerKill
		v.await("more tasks", func() bool { return acknowledged() >= goal })
		v.check(v.Crash(t.Context()))
	}
	finish()
	v.allExpire(notBefore)
}

// promise registers the nth task, and renews some. It returns the time before which useby
// has said that the task will not be cancelled, or no task if it has said nothing.
func (v victim) promise(n int64) (*watched, time.Time) {
	started, err := agent.NewTask(v.Context(), script{})
	if err != nil {
		v.Errorf("starting a task: %v", err)
		return nil, time.Time{}
	}
	useby, err := client.New(v.Context(), v.URL(), client.Options{})
	if err != nil {
		v.Errorf("making a client: %v", err)
		return nil, time.Time{}
	}
	// Deadlines are near and spread out, so that each kill finds tasks at every stage.
	w := &watched{Task: started, s: v.scene, reg: registration{Agent: "main", TaskID: started.ID, TTL: ttl(time.Duration(1+n%20) * 25 * time.Millisecond)}}
	if w.first, _, err = useby.Register(v.Context(), w.reg); err != nil {
		return nil, time.Time{}
	}
	if n%3 == 0 {
		until := time.Now().Add(2 * time.Second).Truncate(time.Millisecond)
		if _, err := useby.Renew(v.Context(), w.first.ID, api.Renewal{For: ttl(2 * time.Second), Reason: "a test"}); err == nil {
			return w, until
		}
	}
	return w, w.first.UsefulBy
}

func TestTwoServersOnOneDataFolder(t *testing.T) {
	v := startVictim(t)
	before := v.watch(script{}, registration{TTL: ttl(2 * time.Second)})

	second := exec.CommandContext(t.Context(), must(binary()).in(t), "serve", "--data", v.Data(), "--listen", "127.0.0.1:0")
	var said transcript
	second.Dir, second.Env, second.Stdout, second.Stderr = v.dir, []string{"AWS_EC2_METADATA_DISABLED=true"}, &said, &said
	v.check(second.Start())
	v.await("the second server to say something", func() bool { return strings.HasSuffix(said.String(), "\n") })
	v.says(said.String(), v.Data(), "in use by another useby", "its own data folder")
	if second.Wait() == nil {
		t.Fatal("the second server ended as if all were well")
	}

	// The first is none the worse, and its hold on the folder dies with it.
	after := v.watch(script{}, registration{TTL: ttl(time.Second)})
	v.check(v.Crash(t.Context()))
	v.allExpire(map[*watched]time.Time{before: before.first.UsefulBy, after: after.first.UsefulBy})
}

// outage takes a service down on the rig. It returns a wait for a function to have logged
// the service's own error in a line with this phrase, and what ends the outage.
func (s *scene) outage(service string) (logged func(phrase string), end func()) {
	from := len(s.printed())
	s.aws().SetFaults(localaws.Faults{Outage: service})
	logged = func(phrase string) {
		s.Helper()
		s.await("the log to say "+phrase, func() bool { return hasLine(s.printed()[from:], phrase, localaws.OutageText) })
	}
	return logged, func() { s.aws().SetFaults(localaws.Faults{}) }
}

func TestWithS3Down(t *testing.T) {
	onAWS(t, localaws.Faults{}, scenario{"tasks are still cancelled, and their rows come afterwards", func(s *scene) {
		logged, end := s.outage("s3")
		w := s.watch(script{}, registration{TTL: ttl(time.Second)})
		w.until("it to close", func(t api.Task) bool { return t.Phase == api.PhaseClosed })
		logged("writing the log failed")
		end()
		t, _ := w.expires(policy.TTL, w.first.UsefulBy)
		s.eventRows(t)
	}})
}

func TestWithDynamoDBDown(t *testing.T) {
	onAWS(t, localaws.Faults{}, scenario{"nothing is acknowledged or cancelled, and all is caught up afterwards", func(s *scene) {
		stored := s.watch(script{}, registration{TTL: ttl(3 * time.Second)})
		logged, end := s.outage("dynamodb")
		began := time.Now()

		turnedAway := s.begin(script{}, registration{TTL: ttl(time.Second)})
		s.blamesTheStore(turnedAway.tryToRegister(), localaws.OutageText)
		logged("index")
		s.await("the deadline to pass", func() bool { return time.Since(stored.first.UsefulBy) > time.Second })
		// A cancel that cannot be committed might cross a renewal, so none is sent. Only on
		// a machine so busy that the outage began after the deadline can there be one.
		if cancels := stored.Cancels(); len(cancels) > 0 && began.Before(stored.first.UsefulBy) {
			s.Fatalf("the task was cancelled at %s, in the outage", cancels[0])
		}

		end()
		turnedAway.register()
		s.allExpire(map[*watched]time.Time{stored: stored.first.UsefulBy, turnedAway: turnedAway.first.UsefulBy})
	}})
}
