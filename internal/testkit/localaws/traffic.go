package localaws

import (
	"context"
	"strings"
	"sync"
	"time"
)

const (
	// wakeInterval is what readers' waits are rounded up to, so that messages that are due
	// together are read in one call and delivered in one batch.
	wakeInterval = 100 * time.Millisecond
	// pollInterval is the longest that a reader waits between reads. It matters only for what no
	// proxy sees, such as a message that moto itself delivers.
	pollInterval = 5 * time.Second
)

// traffic is what the proxies have seen. It lets the readers of queues and streams
// sleep until there is something to read, since polling moto would swamp it.
type traffic struct {
	mu sync.Mutex
	// bodies holds every message that was sent.
	bodies []string
	// listeners holds each reader's listener, by the queue or stream that it reads.
	listeners map[string]map[*listener]struct{}
	// rules holds a busRule for each logical id. postponed holds the receipt handles of the
	// messages whose visibility timeout a function has set.
	rules, postponed sync.Map
	// unread holds the names of the queues in which a message has fallen due since the last read.
	unread sync.Map
}

// streamSource is the source that is woken by every write to a table.
const streamSource = "dynamodb:streams"

// listener wakes one reader. Signals that it has not yet received count as one.
type listener struct{ signal chan struct{} }

// listen returns a listener for a queue's name or for streamSource, until ctx ends.
func (t *traffic) listen(ctx context.Context, source string) *listener {
	l := &listener{signal: make(chan struct{}, 1)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listeners == nil {
		t.listeners = map[string]map[*listener]struct{}{}
	}
	if t.listeners[source] == nil {
		t.listeners[source] = map[*listener]struct{}{}
	}
	t.listeners[source][l] = struct{}{}
	context.AfterFunc(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.listeners[source], l)
	})
	return l
}

// wakeAfter wakes a source's readers once delay has passed.
func (t *traffic) wakeAfter(source string, delay time.Duration) {
	// moto keeps times in whole milliseconds.
	due := time.Now().Add(delay + time.Millisecond)
	time.AfterFunc(time.Until(due.Truncate(wakeInterval).Add(wakeInterval)), func() { t.wake(source) })
}

func (t *traffic) wake(source string) {
	t.unread.Store(source, struct{}{})
	t.mu.Lock()
	defer t.mu.Unlock()
	for l := range t.listeners[source] {
		select {
		case l.signal <- struct{}{}:
		default:
		}
	}
}

// beginRead reports whether a message has fallen due since anyone last read the queue.
func (t *traffic) beginRead(queue string) bool {
	_, unread := t.unread.LoadAndDelete(queue)
	return unread
}

// sent records a message, and wakes its queue's readers when it is due.
func (t *traffic) sent(queue, body string, delay time.Duration) {
	t.mu.Lock()
	t.bodies = append(t.bodies, body)
	t.mu.Unlock()
	t.wakeAfter(queue, delay)
}

// wait returns when it is worth reading again, or ctx has ended.
func (l *listener) wait(ctx context.Context) {
	select {
	case <-l.signal:
	case <-time.After(pollInterval):
	case <-ctx.Done():
	}
}

// Messages counts the messages that were sent to any queue with text in their
// bodies, whatever Faults then did to them.
func (s *Stack) Messages(text string) int {
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	count := 0
	for _, body := range s.traffic.bodies {
		if strings.Contains(body, text) {
			count++
		}
	}
	return count
}
