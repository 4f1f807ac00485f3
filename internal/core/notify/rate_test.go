package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/testkit/simulation/memstore"
)

// pass moves a synctest bubble's clock on.
func pass(d time.Duration) { <-time.After(d) }

// drain delivers the mailbox's queue with several processes at once, on the bubble's clock.
// Each message takes as long as send does.
func (m *mailbox) drain(processes int, send func() (arrived bool, _ error)) {
	var (
		mu      sync.Mutex
		left    sync.WaitGroup
		running sync.WaitGroup
	)
	began, queue := time.Now(), make(chan Delivery, len(m.queue))
	for _, q := range m.queue {
		left.Add(1)
		queue <- Delivery{Body: q.Body, QueuedAt: began}
	}
	sender := NewSender(Options{
		Destinations: []Destination{{ID: "mail"}}, Store: m.store, Now: time.Now, Log: slog.New(slog.DiscardHandler),
		Mail: func(_ context.Context, subject, body string) error {
			arrived, err := send()
			if arrived {
				mu.Lock()
				defer mu.Unlock()
				m.got = append(m.got, mail{time.Since(began), subject, body})
			}
			return err
		},
	})
	for range processes {
		running.Go(func() {
			for first := range queue {
				batch := fill([]Delivery{first}, queue)
				for i, result := range sender.Deliver(m.t.Context(), "mail", batch) {
					if result.Verdict == Done {
						left.Done()
					} else {
						time.AfterFunc(result.Wait, func() { queue <- batch[i] })
					}
				}
			}
		})
	}
	left.Wait()
	close(queue)
	running.Wait()
}

// fill adds the deliveries that are waiting, up to ten in all.
func fill(batch []Delivery, queue <-chan Delivery) []Delivery {
	for len(batch) < 10 {
		select {
		case d := <-queue:
			batch = append(batch, d)
		default:
			return batch
		}
	}
	return batch
}

func TestMessagesArriveASecondApart(t *testing.T) {
	prompt := func() (bool, error) { return true, nil }
	// Every request that begins within ten seconds arrives at the same moment.
	stalling := func() (bool, error) {
		pass(time.Until(time.Now().Truncate(10 * time.Second).Add(10 * time.Second)))
		return true, nil
	}
	unreliable := func() (bool, error) {
		pass(rand.N(3 * time.Second))
		if outcome := rand.N(6); outcome < 2 {
			return outcome == 0, errors.New("the request or its reply was lost")
		}
		return true, nil
	}
	for _, c := range []struct {
		name                      string
		events, agents, processes int
		send                      func() (bool, error)
		// repeats says that a message may arrive twice.
		repeats bool
	}{
		{"one agent", 1000, 1, 2, prompt, false},
		{"twenty agents", 1000, 20, 2, prompt, false},
		{"more topics than the agenda holds", 150, 150, 2, prompt, false},
		{"requests stall, and then arrive together", 200, 10, 8, stalling, false},
		{"requests and replies are lost", 200, 10, 8, unreliable, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newMailbox(t)
				m.now = time.Now()
				for i := range c.events {
					if agent := fmt.Sprint("agent-", i%c.agents); i%3 == 0 {
						m.add(m.warning(agent, time.Hour))
					} else {
						m.add(m.outage(agent))
					}
				}
				m.drain(c.processes, c.send)
				if got := m.reported(); got < c.events || got > c.events && !c.repeats {
					t.Errorf("%d of %d were reported", got, c.events)
				}
			})
		})
	}
}

// dyingStore saves a note once, as a process does that dies while it sends.
type dyingStore struct {
	store.Store
	saved bool
}

func (s *dyingStore) SaveNote(ctx context.Context, name string, data []byte, version int64) (int64, error) {
	if s.saved {
		return 0, errors.New("the process has died")
	}
	s.saved = true
	return s.Store.SaveNote(ctx, name, data, version)
}

func TestTheLeaseOfADeadProcessRunsOut(t *testing.T) {
	m, shared := newMailbox(t), memstore.New()
	m.store = &dyingStore{Store: shared}
	m.flood("a", 1)
	m.run(0)
	m.store = shared
	m.flood("b", 1)
	m.run(time.Minute)
	if !slices.ContainsFunc(m.got, func(got mail) bool { return got.at == sendLease }) || len(m.got) != 2 {
		t.Errorf("got %+v, want the second message after %s", m.got, sendLease)
	}
}

// lateStore saves every third note, and then reports a timeout.
type lateStore struct {
	store.Store
	saves int
}

func (s *lateStore) SaveNote(ctx context.Context, name string, data []byte, version int64) (int64, error) {
	version, err := s.Store.SaveNote(ctx, name, data, version)
	if s.saves++; s.saves%3 == 0 {
		return 0, context.DeadlineExceeded
	}
	return version, err
}

func TestABatchThatComesAgainIsCountedOnce(t *testing.T) {
	m := newMailbox(t)
	m.store = &lateStore{Store: m.store}
	m.flood("a", 500)
	m.flood("b", 500)
	if m.run(time.Hour); m.reported() != m.events || len(m.queue) > 0 {
		t.Errorf("%d of %d were reported, and %d are queued", m.reported(), m.events, len(m.queue))
	}
}

func TestOnlyTheLatestEventsAreRemembered(t *testing.T) {
	var r recentEvents
	for i := range maxRecentEvents + 1 {
		r.add(fmt.Sprint(i))
	}
	if r.has("0") || !r.has("1") || !r.has(fmt.Sprint(maxRecentEvents)) || len(r) != maxRecentEvents*fingerprintSize {
		t.Errorf("it holds %d bytes, and has the first: %t, the second: %t", len(r), r.has("0"), r.has("1"))
	}
}

// lostReplyStore saves its first note, and then reports an error.
type lostReplyStore struct {
	store.Store
	err error
}

func (s *lostReplyStore) SaveNote(ctx context.Context, name string, data []byte, version int64) (int64, error) {
	version, err := s.Store.SaveNote(ctx, name, data, version)
	err, s.err = cmp.Or(err, s.err), nil
	return version, err
}

func TestASaveWhoseReplyWasLostDoesNotKeepTheLease(t *testing.T) {
	for _, lost := range []error{store.ErrConflict, context.DeadlineExceeded} {
		m := newMailbox(t)
		m.store = &lostReplyStore{Store: m.store, err: lost}
		m.flood("a", 1)
		if m.run(time.Minute); len(m.got) != 1 || m.got[0].at > 2*minBackoff {
			t.Errorf("after %q, got %+v", lost, m.got)
		}
	}
}
