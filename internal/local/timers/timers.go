// Package timers schedules wake-ups in memory, for useby serve.
package timers

import (
	"container/heap"
	"context"
	"sync"
	"time"
	"unique"

	"github.com/useby/useby/internal/core/keyedqueue"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

const (
	// concurrency is how many wake-ups with the same queueKey run at once. It is enough
	// for an agent's concurrent calls and a large batch of writes. The rest of a burst
	// waits as ids, which take little memory.
	concurrency = 512
	// maxSleep limits how long a jump in the wall clock goes unnoticed, as when a laptop
	// resumes. Go's timers ignore that clock.
	maxSleep = time.Second
)

// Timers is a store.Wakeups whose wake-ups are lost when the process ends. They share one
// heap, because a timer for each would take several times the memory.
type Timers struct {
	mu      sync.Mutex
	waiting entryHeap

	sooner  chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// queueKey separates agents, and deadlines from routine looks, as the queues do on AWS.
type queueKey struct {
	agent  string
	urgent bool
}

type entry struct {
	due task.Time
	id  string
	key unique.Handle[queueKey]
}

// New returns timers that call fire for each wake-up when it is due.
func New(fire func(store.Wakeup)) *Timers {
	ctx, stop := context.WithCancel(context.Background())
	tm := &Timers{sooner: make(chan struct{}, 1), stop: stop}
	firing := keyedqueue.New[queueKey](concurrency, func(e entry) {
		if ctx.Err() == nil {
			fire(store.Wakeup{ID: e.id, Due: e.due})
		}
	})
	tm.running.Go(func() {
		defer firing.Wait()
		for ctx.Err() == nil {
			e, wait := tm.next()
			if wait == 0 {
				firing.Add(e.key.Value(), e)
				continue
			}
			select {
			case <-time.After(wait):
			case <-tm.sooner:
			case <-ctx.Done():
			}
		}
	})
	return tm
}

// Schedule implements store.Wakeups. It does not remove a task's earlier wake-up, which
// fires and is ignored as stale. Calls can arrive out of order, so the last one scheduled
// may not be the current one.
func (tm *Timers) Schedule(_ context.Context, wakeup store.Wakeup) error {
	e := entry{wakeup.Due, wakeup.ID, unique.Make(queueKey{wakeup.Agent, wakeup.Urgent})}
	tm.mu.Lock()
	defer tm.mu.Unlock()
	if len(tm.waiting) == 0 || e.due < tm.waiting[0].due {
		select {
		case tm.sooner <- struct{}{}:
		default:
		}
	}
	heap.Push(&tm.waiting, e)
	return nil
}

// next pops a wake-up that is due, or returns how long to wait.
func (tm *Timers) next() (entry, time.Duration) {
	tm.mu.Lock()
	defer tm.mu.Unlock()
	if len(tm.waiting) == 0 {
		return entry{}, maxSleep
	}
	if wait := time.Until(tm.waiting[0].due.Std()); wait > 0 {
		return entry{}, min(wait, maxSleep)
	}
	return heap.Pop(&tm.waiting).(entry), 0
}

// Stop discards the pending wake-ups, and waits for those that are running.
func (tm *Timers) Stop() {
	tm.stop()
	tm.running.Wait()
}

// entryHeap is a heap.Interface with the earliest wake-up first.
type entryHeap []entry

func (q entryHeap) Len() int           { return len(q) }
func (q entryHeap) Less(i, j int) bool { return q[i].due < q[j].due }
func (q entryHeap) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *entryHeap) Push(e any)        { *q = append(*q, e.(entry)) }

func (q *entryHeap) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q = entry{}, (*q)[:last]
	return e
}
