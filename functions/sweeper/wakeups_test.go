package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/useby/useby/internal/aws/sqswakeup"
	"github.com/useby/useby/internal/core/task"
)

// fakeQueue plays a fair queue on synctest's clock.
type fakeQueue struct {
	receiveErr error

	mu      sync.Mutex
	visible []sqswakeup.Message
	// inFlight holds the agent of each message that was received and not deleted.
	inFlight              map[string]string
	delayed, sent, polled int
}

func (q *fakeQueue) Send(_ context.Context, m sqswakeup.Message, delay time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sent++
	q.delayed++
	m.ID = fmt.Sprint(q.sent)
	time.AfterFunc(delay, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.delayed--
		q.visible = append(q.visible, m)
	})
	return nil
}

func (q *fakeQueue) Receive(context.Context) ([]sqswakeup.Message, error) {
	q.mu.Lock()
	q.polled++
	q.mu.Unlock()
	if q.receiveErr != nil {
		return nil, q.receiveErr
	}
	return q.longPoll(), nil
}

func (q *fakeQueue) longPoll() (batch []sqswakeup.Message) {
	for waited := 0; waited < 100 && len(batch) == 0; waited++ {
		<-time.After(10 * time.Millisecond)
		q.mu.Lock()
		share := map[string]int{}
		for _, agent := range q.inFlight {
			share[agent]++
		}
		slices.SortStableFunc(q.visible, func(a, b sqswakeup.Message) int { return share[a.Agent] - share[b.Agent] })
		count := min(len(q.visible), sqswakeup.BatchSize)
		batch, q.visible = slices.Clone(q.visible[:count]), q.visible[count:]
		for _, m := range batch {
			q.inFlight[m.ID] = m.Agent
		}
		q.mu.Unlock()
	}
	return batch
}

func (q *fakeQueue) Delete(_ context.Context, messages []sqswakeup.Message) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range messages {
		delete(q.inFlight, m.ID)
	}
	return nil
}

func (q *fakeQueue) empty() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.visible)+len(q.inFlight)+q.delayed == 0
}

// mapping is a queue with an event source mapping that allows a few invocations at a time.
type mapping struct {
	*fixture
	t     *testing.T
	queue *fakeQueue
	// dueAt holds when each task's wake-up was sent, by agent and id.
	dueAt map[string]map[string]time.Time
	// stop waits until every message has been deleted.
	stop func()
}

func (f *fixture) startMapping(t *testing.T, invocations int) *mapping {
	m := &mapping{fixture: f, t: t, queue: &fakeQueue{inFlight: map[string]string{}}, dueAt: map[string]map[string]time.Time{}}
	f.findQueue = func(string) queue { return m.queue }
	stopping, stop := context.WithCancel(t.Context())
	var poller sync.WaitGroup
	poll := func() {
		for giveUpAt := time.Now().Add(time.Hour); stopping.Err() == nil || !m.queue.empty(); m.deliver(m.queue.longPoll()) {
			if time.Now().After(giveUpAt) {
				t.Error("the queue still has messages after an hour")
				return
			}
		}
	}
	for range invocations {
		poller.Go(poll)
	}
	m.stop = func() { stop(); poller.Wait() }
	return m
}

func (m *mapping) deliver(batch []sqswakeup.Message) {
	if len(batch) == 0 {
		return
	}
	var event triggerEvent
	for _, received := range batch {
		record := message(received.ID, received.Body)
		record.Attributes = map[string]string{sqswakeup.GroupAttribute: received.Agent}
		event.Records = append(event.Records, record)
	}
	if reply, err := m.invoke(m.t, event); err != nil || len(reply.BatchItemFailures) > 0 {
		m.t.Errorf("got reply %+v and error %v", reply.SQSEventResponse, err)
	}
	_ = m.queue.Delete(m.t.Context(), batch)
}

// expire queues the wake-ups of tasks whose deadline is now.
func (m *mapping) expire(agent string, count int) {
	if m.dueAt[agent] == nil {
		m.dueAt[agent] = map[string]time.Time{}
	}
	for range count {
		taskID := fmt.Sprint(len(m.dueAt[agent]))
		m.dueAt[agent][task.ID(agent, "", taskID)] = time.Now()
		must(m.t, m.queue.Send(m.t.Context(), sqswakeup.Message{Agent: agent, Body: m.expired(m.t, agent, taskID).Body}, 0))
	}
}

// latest checks that all of an agent's tasks have closed, and returns the longest that one took.
func (m *mapping) latest(agent string) (worst time.Duration) {
	m.t.Helper()
	for id, due := range m.dueAt[agent] {
		r, err := m.Get(m.t.Context(), id)
		must(m.t, err)
		if r.Open() {
			m.t.Fatalf("a task of %s is still open", agent)
		}
		worst = max(worst, r.ClosedAt().Std().Sub(due))
	}
	return worst
}

func TestASlowAgentDelaysNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		agent             string
		atOnce, perSecond int
	}{
		"whose calls take the whole timeout": {"hung", 0, 2},
		"with a backlog":                     {"hung", 300, 0},
		"with one slot":                      {"slow", 10, 0},
		"whose calls take a second":          {"quotes", 0, 5},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, f *fixture) {
				m := f.startMapping(t, 1)
				m.expire(c.agent, c.atOnce)
				// This is longer than one invocation can last.
				for range 120 {
					m.expire(c.agent, c.perSecond)
					<-time.After(100 * time.Millisecond)
					m.expire("quick", 1)
					<-time.After(900 * time.Millisecond)
				}
				m.stop()
				m.latest(c.agent)
				if late := m.latest("quick"); late > time.Second {
					t.Errorf("a task of the quick agent took %s", late)
				}
			})
		})
	}
}

func TestAStuckTaskDelaysNoOtherOfItsAgent(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		m := f.startMapping(t, 4)
		for i := range 240 {
			if i%10 == 0 {
				must(t, m.queue.Send(t.Context(), sqswakeup.Message{Agent: "quick", Body: f.expired(t, "quick", fmt.Sprint("stuck", i)).Body}, 0))
			}
			m.expire("quick", 1)
			<-time.After(time.Second)
		}
		m.stop()
		if late := m.latest("quick"); late > time.Second {
			t.Errorf("a task took %s", late)
		}
	})
}

func TestAnInvocationReadsNothingForAHealthyAgent(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		m := f.startMapping(t, 1)
		for range 10 {
			m.expire("usual", 5)
			<-time.After(2 * time.Second)
		}
		m.stop()
		if m.latest("usual"); m.queue.polled != 0 || m.queue.sent != 50 {
			t.Errorf("it read the queue %d times, and %d messages were sent for 50 tasks", m.queue.polled, m.queue.sent)
		}
	})
}

func TestABacklogIsNotLimitedToABatchAtATime(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		m := f.startMapping(t, 1)
		m.expire("usual", 300)
		m.stop()
		// A batch at a time would take 36 seconds.
		if took := m.latest("usual"); took > 10*time.Second {
			t.Errorf("300 tasks took %s", took)
		}
	})
}

func TestABatchIsHandledIfItsQueueCannotBeRead(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		q := &fakeQueue{receiveErr: errors.New("SQS is down")}
		f.findQueue = func(string) queue { return q }
		reply, err := f.invoke(t, triggerEvent{Records: []events.SQSMessage{f.expired(t, "hung", "one")}})
		must(t, err)
		if got := fmt.Sprint(reply.BatchItemFailures, f.phases(t), q.polled); got != "[]map[closed:1]1" || !strings.Contains(f.logged.String(), "SQS is down") {
			t.Errorf("got failures, phases and reads %s, and the log says:\n%s", got, &f.logged)
		}
	})
}
