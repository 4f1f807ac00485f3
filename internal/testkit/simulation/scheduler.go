package simulation

import (
	"cmp"
	"slices"
	"sort"
	"sync"
	"testing/synctest"
	"time"
)

// scheduler lets one goroutine of a synctest bubble run at a time, in an order that depends
// only on the seed. The running goroutine "has the turn", and only it may use the simulator.
// useby starts goroutines of its own, so every call to a fake begins by waiting for the turn.
type scheduler struct {
	// timers is sorted by time, and then by the order in which they were added.
	timers []timedFunc

	mu     sync.Mutex
	queued []turnRequest
}

type timedFunc struct {
	at time.Time
	do func()
}

type turnRequest struct {
	job  int
	name string
	wake chan struct{}
}

// after schedules a function, which must not block.
func (s *scheduler) after(d time.Duration, do func()) {
	at := time.Now().Add(max(d, 0))
	i := sort.Search(len(s.timers), func(i int) bool { return s.timers[i].at.After(at) })
	s.timers = slices.Insert(s.timers, i, timedFunc{at: at, do: do})
}

// waitForTurn blocks until the goroutine has the turn. Two goroutines of one job must not wait
// under the same name at once, because the name decides their order.
func (s *scheduler) waitForTurn(job int, name string) {
	wake := make(chan struct{})
	s.mu.Lock()
	s.queued = append(s.queued, turnRequest{job: job, name: name, wake: wake})
	s.mu.Unlock()
	<-wake
}

// sleep gives up the turn, and takes it again later.
func (s *scheduler) sleep(d time.Duration) {
	wake := make(chan struct{})
	s.after(d, func() { close(wake) })
	<-wake
}

// run hands out turns until nothing is scheduled.
func (s *scheduler) run() {
	timer := time.NewTimer(0)
	for s.scheduleWaiters(); len(s.timers) > 0; s.scheduleWaiters() {
		next := s.timers[0]
		if wait := time.Until(next.at); wait > 0 {
			// Contexts that end at the same instant do so before the next turn.
			timer.Reset(wait)
			<-timer.C
			continue
		}
		s.timers = s.timers[1:]
		next.do()
	}
}

// scheduleWaiters waits until every goroutine is blocked, and then schedules those that want
// the turn.
func (s *scheduler) scheduleWaiters() {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortFunc(s.queued, func(a, b turnRequest) int { return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.name, b.name)) })
	for _, a := range s.queued {
		s.after(0, func() { close(a.wake) })
	}
	s.queued = s.queued[:0]
}
