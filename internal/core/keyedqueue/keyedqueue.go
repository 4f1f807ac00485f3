// Package keyedqueue runs jobs in separate queues, so that slow jobs in one hold up no other.
package keyedqueue

import "sync"

// Queue runs a bounded number of each lane's jobs at once, in the order they came.
// An idle lane holds no goroutine and no memory.
type Queue[Key comparable, Job any] struct {
	width int
	run   func(Job)

	mu      sync.Mutex
	lanes   map[Key]*lane[Job]
	workers sync.WaitGroup
}

type lane[Job any] struct {
	workers int
	waiting []Job
}

// New returns lanes that each call run for up to width jobs at once.
func New[Key comparable, Job any](width int, run func(Job)) *Queue[Key, Job] {
	return &Queue[Key, Job]{width: width, run: run, lanes: map[Key]*lane[Job]{}}
}

// Add puts a job in a lane. It never waits.
func (l *Queue[Key, Job]) Add(key Key, job Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.lanes[key]
	if own == nil {
		own = new(lane[Job])
		l.lanes[key] = own
	}
	if own.workers == l.width {
		own.waiting = append(own.waiting, job)
		return
	}
	own.workers++
	l.workers.Go(func() {
		for more := true; more; job, more = l.next(key) {
			l.run(job)
		}
	})
}

// next returns a worker's next job, or else counts the worker out.
func (l *Queue[Key, Job]) next(key Key) (job Job, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	own := l.lanes[key]
	if len(own.waiting) > 0 {
		job, own.waiting = own.waiting[0], own.waiting[1:]
		return job, true
	}
	if own.workers--; own.workers == 0 {
		delete(l.lanes, key)
	}
	return job, false
}

// Wait returns when every job that was added has run. None may be added meanwhile.
func (l *Queue[Key, Job]) Wait() { l.workers.Wait() }
