package agent

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/useby/useby/internal/a2a/limiter"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/policy"
)

// trickle registers five tasks a second, each due in a second, and returns the agent's calls.
func (f *fleet) trickle(prefix string, lasts time.Duration) (calls int) {
	for i := range int(lasts / time.Second) {
		f.add(fmt.Sprint(prefix, i, "-"), 5, policy.TTL, time.Second)
		made, _ := f.pass(time.Second)
		calls += made
	}
	return calls
}

// openBreaker fails enough tasks, each in a process of its own, to open the breaker.
func (f *fleet) openBreaker() {
	f.answerWith(everyCall(http.StatusServiceUnavailable))
	for i := range limiter.FailureThreshold {
		p := f.pool(agentWithLimit(1))
		open(f.t, p).Close()
		advance(time.Second)
		wantKind(f.t, lookAt(f.t, p, fmt.Sprint(i)), task.FaultUnreachable)
	}
}

func TestAHealthyAgentCostsEachProcessOneRead(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		f.restart(3, 0)
		f.answerWith(everyCall(http.StatusOK))
		f.trickle("t", 20*time.Second)
		if got := fmt.Sprint(f.noteReads.Load(), f.noteWrites.Load(), len(f.cancelledAt)); got != "3 0 100" {
			t.Errorf("got reads, writes and cancels %s", got)
		}
	})
}

func TestCallsToAFailingAgentDoNotGrowWithProcesses(t *testing.T) {
	simulateEach(t, map[string]int{"hung": noAnswer, "503": http.StatusServiceUnavailable}, func(t *testing.T, n *network, status int) {
		f := newFleet(t, n)
		f.restart(20, task.Minute)
		f.answerWith(everyCall(status))
		f.trickle("early", 30*time.Second)
		// New processes have only the note to go by.
		f.restart(20, task.Minute)
		// Each of three lanes makes a look and a cancel every four seconds at most.
		if calls := f.trickle("late", 40*time.Second); calls > 3*2*11 {
			t.Errorf("%d calls in 40 seconds", calls)
		}
		f.wantDown(true)

		f.answerWith(everyCall(http.StatusOK))
		if _, cancelled := f.pass(90 * time.Second); cancelled != 350 {
			t.Errorf("%d of 350 tasks were cancelled after the agent's return", cancelled)
		}
		f.wantDown(false)
	})
}

func TestOutageGapSpacesOutRetries(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		f.restart(1, task.Minute)
		f.answerWith(everyCall(http.StatusServiceUnavailable))
		f.add("early", 5, policy.TTL, time.Second)
		f.pass(3 * time.Minute)
		before := f.woken.Load()
		f.add("late", 100, policy.TTL, time.Second)
		f.pass(30 * time.Second)
		// Each is woken at its deadline and once soon after. The rest are probes.
		if woken := f.woken.Load() - before; woken < 200 || woken > 260 {
			t.Errorf("100 tasks were woken %d times in 30 seconds", woken)
		}
	})
}

func TestOneProcessProbesAtATime(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		f.openBreaker()
		first, second := f.pool(agentWithLimit(1)), f.pool(agentWithLimit(1))
		advance(limiter.ProbeGap / 2)
		wantKind(t, lookAt(t, second, "new"), task.FaultSkipped)
		advance(limiter.ProbeGap / 2)
		// The second has just read that the lane would be free by now.
		open(t, first)
		wantKind(t, lookAt(t, second, "new"), task.FaultSkipped)

		// The first never reports, as if it had died.
		advance(3*timeout - time.Second)
		wantKind(t, lookAt(t, second, "new"), task.FaultSkipped)
		advance(time.Second)
		f.answerWith(everyCall(http.StatusOK))
		wantKind(t, lookAt(t, second, "new"), "")
		f.wantDown(false)
	})
}

func TestAnOldAnswerDoesNotCloseABreaker(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		f.answerWith(everyCall(http.StatusOK))
		frozen := f.pool(agentWithLimit(1))
		wantKind(t, lookAt(t, frozen, "t"), "")
		f.openBreaker()
		wantKind(t, lookAt(t, frozen, "t"), task.FaultUnreachable)
		f.wantDown(true)
	})
}

func TestRetryAfterIsShared(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		n.serve("agent", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "60")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		wantKind(t, lookAt(t, f.pool(agentWithLimit(1)), "t"), task.FaultUnreachable)
		wantKind(t, lookAt(t, f.pool(agentWithLimit(1)), "t"), task.FaultSkipped)
		f.wantDown(false)
	})
}

func TestAnOutageEnds(t *testing.T) {
	simulateEach(t, map[string]func(*fleet) *Pool{
		"when no call has confirmed it for 15 minutes": func(f *fleet) *Pool {
			advance(15*time.Minute - time.Second)
			f.wantDown(true)
			advance(time.Second)
			f.wantDown(false)
			return f.pool(agentWithLimit(4))
		},
		"when the agent gets another address": func(f *fleet) *Pool {
			moved := agentWithLimit(4)
			moved.URL += "/v2"
			return f.pool(moved)
		},
	}, func(t *testing.T, n *network, later func(*fleet) *Pool) {
		f := newFleet(t, n)
		f.openBreaker()
		if down := f.wantDown(true); !down.Since.Equal(time.Now()) || !down.LastTryAt.Equal(time.Now()) {
			t.Errorf("the outage is %+v at %s", down, time.Now())
		}
		p := later(f)
		// Neither waits for the other's probe.
		open(t, p)
		open(t, p)
		f.wantDown(false)
	})
}

func TestTheBreakerWorksWithoutItsNote(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		f.notesFail.Store(true)
		f.answerWith(everyCall(http.StatusServiceUnavailable))
		f.add("t", 50, policy.TTL, time.Second)
		if calls, _ := f.pass(30 * time.Second); calls > 100 {
			t.Errorf("%d calls in 30 seconds", calls)
		}
		f.wantDown(false)
		f.notesFail.Store(false)
		f.pass(10 * time.Second)
		f.wantDown(true)
	})
}

func TestATaskThatWorkedOnceAndThenFailsOpensNoBreaker(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		p := f.pool(agentWithLimit(1))
		f.answerWith(everyCall(http.StatusOK))
		wantKind(t, lookAt(t, p, "broken"), "")
		f.answerWith(everyCall(http.StatusServiceUnavailable))
		for range 2 * limiter.FailureThreshold {
			advance(2 * time.Second)
			wantKind(t, lookAt(t, p, "broken"), task.FaultUnreachable)
		}
		f.wantDown(false)
	})
}

func TestABusyAgentsBreakerOpensAtOnce(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		p := f.pool(agentWithLimit(1))
		f.answerWith(everyCall(http.StatusOK))
		wantKind(t, lookAt(t, p, "healthy"), "")
		f.answerWith(everyCall(http.StatusServiceUnavailable))
		for i := range 500 {
			advance(10 * time.Millisecond)
			_ = lookAt(t, p, fmt.Sprint(i))
		}
		if calls, _ := f.pass(0); calls > 25 {
			t.Errorf("%d calls in five seconds", calls)
		}
	})
}

func TestABreakerOutlivesNoClockThatIsSetBack(t *testing.T) {
	simulate(t, func(t *testing.T, n *network) {
		f := newFleet(t, n)
		f.openBreaker()
		f.answerWith(everyCall(http.StatusOK))
		settings := agentWithLimit(1)
		settings.Name = "a"
		anHourAgo := func() time.Time { return time.Now().Add(-time.Hour) }
		wantKind(t, lookAt(t, n.pool(settings, Options{Now: anHourAgo, Sharing: limiter.Sharing{Store: f, Log: discard}}), "t"), "")
	})
}
