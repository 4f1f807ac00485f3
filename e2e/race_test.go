package e2e_test

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
)

func TestARenewalRacesTheDeadline(t *testing.T) {
	onBoth(t, scenario{"it wins and the task lives, or it gets 409", func(s *scene) {
		// The rig is a hundred times slower, and its race a hundred times wider.
		races, apart, spread := 3000, 2*time.Millisecond, 100*time.Microsecond
		if _, onRig := s.runtime.(*testbed.AWS); onRig {
			races, apart, spread = raceSteps, 200*time.Millisecond, 10*time.Millisecond
		}
		// Only a round with both results had renewals on either side of a commit. A busy
		// machine moves the commits, so each further round is lighter and searches wider.
		for ; raceSteps*spread < patience/2; races, spread = max(races/4, raceSteps), 8*spread {
			won := raceRenewals(s, races, apart, spread)
			s.Logf("of %d renewals over %s, %d won and %d got 409", races, raceSteps*spread, won, races-won)
			if 0 < won && won < races {
				return
			}
		}
		s.Fatal("no race took place: in each round, every renewal had the same result")
	}})
}

// A renewal is sent at one of so many steps around its deadline, of which some are before it.
const raceSteps, raceStepsBefore = 40, 15

// raceRenewals renews tasks whose deadlines are apart, at steps of spread around those deadlines.
// It checks what became of each task, and returns how many of the renewals won.
func raceRenewals(s *scene, races int, apart, spread time.Duration) (won int) {
	client := s.api()
	tasks := make([]*watched, races)
	for i := range tasks {
		tasks[i] = s.begin(script{}, registration{})
	}
	var renewals sync.WaitGroup
	results := make([]error, races)
	first := time.Now().Add(2*time.Second + raceStepsBefore*spread)
	for i, w := range tasks {
		w.reg.UsefulBy = first.Add(time.Duration(i) * apart)
		w.reg.AllowPast = true
	}
	done := 0
	for batch := range slices.Chunk(tasks, api.MaxBatch) {
		var regs []registration
		for _, w := range batch {
			regs = append(regs, w.reg)
		}
		for _, result := range must(client.RegisterBatch(s.Context(), regs)).in(s) {
			equal(s, "status", result.Status, http.StatusCreated)
			i, w := done, tasks[done]
			w.first, done = *result.Task, done+1
			renewals.Go(func() {
				<-time.After(time.Until(w.reg.UsefulBy) + time.Duration(i%raceSteps-raceStepsBefore)*spread)
				_, results[i] = client.Renew(s.Context(), w.first.ID, api.Renewal{For: ttl(time.Hour), Reason: "racing"})
			})
		}
	}
	renewals.Wait()

	for i, w := range tasks {
		if problem, refused := errors.AsType[*api.Problem](results[i]); refused && problem.Status == http.StatusConflict {
			w.until("it to expire", func(t api.Task) bool { return t.Outcome == api.OutcomeExpired && t.Renewals == 0 })
			continue
		}
		s.check(results[i])
		won++
		t := w.seenAfter(w.first.UsefulBy.Add(-time.Millisecond))
		equal(s, "attempts on a renewed task", t.CancelAttempts, 0)
		must(client.Release(s.Context(), t.ID, api.Why{})).in(s)
		w.neverCancelled()
	}
	return won
}
