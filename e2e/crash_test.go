package e2e_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/policy"
)

func TestKill9(t *testing.T) {
	runOnBoth(t, scenario{"every acknowledged task is enforced and recorded", func(f *fixture) {
		var (
			mu           sync.Mutex
			acknowledged []*watchedTask
			stop         atomic.Bool
			senders      sync.WaitGroup
		)
		cancelled := func() (n int) {
			mu.Lock()
			defer mu.Unlock()
			for _, w := range acknowledged {
				n += min(len(w.Cancels()), 1)
			}
			return n
		}
		// Deadlines are spread out, so that a kill finds tasks at every stage.
		senders.Go(func() {
			for i := 0; !stop.Load(); i++ {
				started, err := agent.NewTask(f.Context(), script{})
				api, _ := client.New(f.Context(), f.runtime.URL(), client.Options{})
				if err != nil || api == nil {
					f.Errorf("starting a task: %v", err)
					return
				}
				reg := registration{Agent: "short-timeout", TaskID: started.ID, TTL: ttl(time.Duration(1+i%8) * 400 * time.Millisecond)}
				if t, _, err := api.Register(f.Context(), reg); err == nil {
					mu.Lock()
					acknowledged = append(acknowledged, &watchedTask{Task: started, f: f, reg: reg, registered: t})
					mu.Unlock()
				}
				<-time.After(100 * time.Millisecond)
			}
		})
		defer senders.Wait()
		defer stop.Store(true)

		for range 3 {
			goal := cancelled() + 5
			f.await("more cancels", func() bool { return cancelled() >= goal })
			f.check(f.runtime.Crash(f.Context()))
		}
		stop.Store(true)
		senders.Wait()
		f.check(f.runtime.Crash(f.Context()))

		for _, w := range acknowledged {
			t, _ := w.wantExpired(policy.TTL, w.registered.UsefulBy)
			f.eventRows(t)
			f.outcomeRow(t.ID, "")
		}
	}})
}
