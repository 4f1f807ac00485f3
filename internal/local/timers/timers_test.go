package timers

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

func set(t *testing.T, a *Timers, alarm store.Wakeup, after time.Duration) {
	t.Helper()
	alarm.Due = task.At(time.Now().Add(after))
	if err := a.Schedule(t.Context(), alarm); err != nil {
		t.Fatal(err)
	}
}

func TestEachAlarmRingsAtItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, rang := time.Now(), make(chan string, 4)
		a := New(func(alarm store.Wakeup) { rang <- fmt.Sprint(alarm.ID, " ", time.Since(start)) })
		set(t, a, store.Wakeup{ID: "last"}, 90*time.Second)
		set(t, a, store.Wakeup{ID: "silenced"}, time.Hour)
		synctest.Wait()
		set(t, a, store.Wakeup{ID: "sooner"}, 30*time.Millisecond)
		set(t, a, store.Wakeup{ID: "past"}, -time.Minute)

		got := []string{<-rang, <-rang, <-rang}
		a.Stop()
		if want := []string{"past 0s", "sooner 30ms", "last 1m30s"}; !slices.Equal(got, want) || len(rang) > 0 {
			t.Errorf("rang %q and %d more, want %q", got, len(rang), want)
		}
	})
}

func TestAFullLaneHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck, others atomic.Int32
		free := make(chan struct{})
		a := New(func(alarm store.Wakeup) {
			if alarm.ID != "stuck" {
				others.Add(1)
				return
			}
			stuck.Add(1)
			<-free
		})
		defer a.Stop()
		for range 3 * laneWidth {
			set(t, a, store.Wakeup{ID: "stuck", Agent: "slow"}, -time.Second)
		}
		set(t, a, store.Wakeup{ID: "its deadline", Agent: "slow", Urgent: true}, 0)
		set(t, a, store.Wakeup{ID: "another's look", Agent: "quick"}, 0)
		if synctest.Wait(); stuck.Load() != laneWidth || others.Load() != 2 {
			t.Errorf("%d rang in the full lane, and %d in the others", stuck.Load(), others.Load())
		}
		close(free)
		if synctest.Wait(); stuck.Load() != 3*laneWidth {
			t.Errorf("%d of %d rang in the end", stuck.Load(), 3*laneWidth)
		}
	})
}
