// Package timers is an alarm clock inside one process.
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
	// laneWidth bounds the alarms of one lane that ring at once. It leaves room for an
	// agent's calls and for a large group of writes, while a burst waits as bare ids.
	laneWidth = 512
	// longestWait bounds how long a change of the wall clock goes unnoticed, as when
	// a laptop wakes. Timers ignore that clock.
	longestWait = time.Second
)

// Timers is a store.Wakeups whose alarms end with the process. They wait in one
// heap, since a timer for each would take several times the memory.
type Timers struct {
	mu      sync.Mutex
	waiting queue

	sooner  chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// lane keeps agents apart, and deadlines apart from routine looks, as the queues do on AWS.
type lane struct {
	agent  string
	urgent bool
}

type entry struct {
	due  task.Time
	id   string
	lane unique.Handle[lane]
}

// New returns an alarm clock that calls ring for each alarm as it comes due.
func New(ring func(store.Wakeup)) *Timers {
	ctx, stop := context.WithCancel(context.Background())
	a := &Timers{sooner: make(chan struct{}, 1), stop: stop}
	ringing := keyedqueue.New[lane](laneWidth, func(e entry) {
		if ctx.Err() == nil {
			ring(store.Wakeup{ID: e.id, Due: e.due})
		}
	})
	a.running.Go(func() {
		defer ringing.Wait()
		for ctx.Err() == nil {
			e, wait := a.next()
			if wait == 0 {
				ringing.Add(e.lane.Value(), e)
				continue
			}
			select {
			case <-time.After(wait):
			case <-a.sooner:
			case <-ctx.Done():
			}
		}
	})
	return a
}

// Schedule implements store.Wakeups. A task's earlier alarm is left to ring and be
// found stale: alarms can be set out of order, so the last is not always the latest.
func (a *Timers) Schedule(_ context.Context, alarm store.Wakeup) error {
	e := entry{alarm.Due, alarm.ID, unique.Make(lane{alarm.Agent, alarm.Urgent})}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.waiting) == 0 || e.due < a.waiting[0].due {
		select {
		case a.sooner <- struct{}{}:
		default:
		}
	}
	heap.Push(&a.waiting, e)
	return nil
}

// next takes an alarm that is due, or else says how long to wait.
func (a *Timers) next() (entry, time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.waiting) == 0 {
		return entry{}, longestWait
	}
	if wait := time.Until(a.waiting[0].due.Std()); wait > 0 {
		return entry{}, min(wait, longestWait)
	}
	return heap.Pop(&a.waiting).(entry), 0
}

// Stop silences every alarm, and waits for those that are ringing.
func (a *Timers) Stop() {
	a.stop()
	a.running.Wait()
}

// queue is a heap.Interface with the earliest alarm first.
type queue []entry

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].due < q[j].due }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(e any)        { *q = append(*q, e.(entry)) }

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q = entry{}, (*q)[:last]
	return e
}
