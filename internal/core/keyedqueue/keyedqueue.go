// Package keyedqueue runs jobs in a separate queue for each key, so that one key's slow
// jobs do not delay another's.
package keyedqueue

import "sync"

// Queue starts each key's jobs in the order they were added, and limits how many of them
// run at once. An idle key uses no goroutine and no memory.
type Queue[Key comparable, Job any] struct {
	concurrency int
	run         func(Job)

	mu      sync.Mutex
	byKey   map[Key]*keyState[Job]
	workers sync.WaitGroup
}

type keyState[Job any] struct {
	workers int
	waiting []Job
}

// New returns a queue that calls run for each job, with the given concurrency limit for
// each key.
func New[Key comparable, Job any](concurrency int, run func(Job)) *Queue[Key, Job] {
	return &Queue[Key, Job]{concurrency: concurrency, run: run, byKey: map[Key]*keyState[Job]{}}
}

// Add queues a job under a key. It never blocks.
func (q *Queue[Key, Job]) Add(key Key, job Job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	state := q.byKey[key]
	if state == nil {
		state = new(keyState[Job])
		q.byKey[key] = state
	}
	if state.workers == q.concurrency {
		state.waiting = append(state.waiting, job)
		return
	}
	state.workers++
	q.workers.Go(func() {
		for more := true; more; job, more = q.next(key) {
			q.run(job)
		}
	})
}

// next returns a worker's next job. If there is none, it removes the worker from the
// count.
func (q *Queue[Key, Job]) next(key Key) (job Job, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	state := q.byKey[key]
	if len(state.waiting) > 0 {
		job, state.waiting = state.waiting[0], state.waiting[1:]
		return job, true
	}
	if state.workers--; state.workers == 0 {
		delete(q.byKey, key)
	}
	return job, false
}

// Wait returns when every job has run. Add must not be called while it waits.
func (q *Queue[Key, Job]) Wait() { q.workers.Wait() }
