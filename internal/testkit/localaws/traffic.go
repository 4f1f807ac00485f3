package localaws

import (
	"context"
	"strings"
	"sync"
	"time"
)

const (
	// grain is the step that wake-ups are rounded up to, so that what falls due
	// together is read in one call and delivered in one batch.
	grain = 100 * time.Millisecond
	// patience is the longest that a reader waits without looking. It matters only
	// for what no proxy sees, such as a message that moto itself delivers.
	patience = 5 * time.Second
)

// traffic is what the proxies have seen. It lets the readers of queues and streams
// sleep until there is something to read, since polling moto would swamp it.
type traffic struct {
	mu sync.Mutex
	// bodies holds every message that was sent.
	bodies []string
	// bells holds a bell for each reader, by the queue or stream that it reads.
	bells map[string]map[*bell]struct{}
	// rules holds a busRule for each logical id, and postponed the receipt handles of
	// the messages whose wait a function has set.
	rules, postponed sync.Map
}

// streams is the source that every write to a table rings.
const streams = "dynamodb:streams"

// bell wakes one reader. Rings that it has not heard yet count as one.
type bell struct{ rung chan struct{} }

// listen returns a bell for a queue's name or for streams, which rings until ctx ends.
func (t *traffic) listen(ctx context.Context, source string) *bell {
	b := &bell{rung: make(chan struct{}, 1)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.bells == nil {
		t.bells = map[string]map[*bell]struct{}{}
	}
	if t.bells[source] == nil {
		t.bells[source] = map[*bell]struct{}{}
	}
	t.bells[source][b] = struct{}{}
	context.AfterFunc(ctx, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.bells[source], b)
	})
	return b
}

// ring wakes a source's readers once delay has passed.
func (t *traffic) ring(source string, delay time.Duration) {
	// moto keeps times in whole milliseconds.
	due := time.Now().Add(delay + time.Millisecond)
	time.AfterFunc(time.Until(due.Truncate(grain).Add(grain)), func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for b := range t.bells[source] {
			select {
			case b.rung <- struct{}{}:
			default:
			}
		}
	})
}

// sent notes a message, and wakes its queue's readers when it is due.
func (t *traffic) sent(queue, body string, delay time.Duration) {
	t.mu.Lock()
	t.bodies = append(t.bodies, body)
	t.mu.Unlock()
	t.ring(queue, delay)
}

// wait returns when it is worth reading again, or ctx has ended.
func (b *bell) wait(ctx context.Context) {
	select {
	case <-b.rung:
	case <-time.After(patience):
	case <-ctx.Done():
	}
}

// Messages counts the messages that were sent to any queue with text in their
// bodies, whatever Faults then did to them.
func (r *Stack) Messages(text string) int {
	r.traffic.mu.Lock()
	defer r.traffic.mu.Unlock()
	count := 0
	for _, body := range r.traffic.bodies {
		if strings.Contains(body, text) {
			count++
		}
	}
	return count
}
