package simulation

import (
	"cmp"
	"slices"
	"sort"
	"sync"
	"testing/synctest"
	"time"
)

// scheduler lets one goroutine of a synctest bubble run at a time, in an order that
// depends on nothing but the seed. The one that is running "has the turn", and only
// it may touch the world. useby starts goroutines of its own, so each effect begins
// by queueing for the turn under a name.
type scheduler struct {
	// agenda is in order of time, and then of booking.
	agenda []booking

	mu     sync.Mutex
	queued []arrival
}

type booking struct {
	at time.Time
	do func()
}

type arrival struct {
	job  int
	name string
	wake chan struct{}
}

// after books something that does not block.
func (s *scheduler) after(d time.Duration, do func()) {
	at := time.Now().Add(max(d, 0))
	i := sort.Search(len(s.agenda), func(i int) bool { return s.agenda[i].at.After(at) })
	s.agenda = slices.Insert(s.agenda, i, booking{at: at, do: do})
}

// queue waits for the turn. No two goroutines of a job may queue at once under one name.
func (s *scheduler) queue(job int, name string) {
	wake := make(chan struct{})
	s.mu.Lock()
	s.queued = append(s.queued, arrival{job: job, name: name, wake: wake})
	s.mu.Unlock()
	<-wake
}

// sleep gives up the turn, and takes it again later.
func (s *scheduler) sleep(d time.Duration) {
	wake := make(chan struct{})
	s.after(d, func() { close(wake) })
	<-wake
}

// run hands out turns until nothing is booked.
func (s *scheduler) run() {
	timer := time.NewTimer(0)
	for s.settle(); len(s.agenda) > 0; s.settle() {
		next := s.agenda[0]
		if wait := time.Until(next.at); wait > 0 {
			// Contexts that end at the same instant do so before the next turn.
			timer.Reset(wait)
			<-timer.C
			continue
		}
		s.agenda = s.agenda[1:]
		next.do()
	}
}

// settle waits until every goroutine is blocked, and books those that have queued.
func (s *scheduler) settle() {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortFunc(s.queued, func(a, b arrival) int { return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.name, b.name)) })
	for _, a := range s.queued {
		s.after(0, func() { close(a.wake) })
	}
	s.queued = s.queued[:0]
}
