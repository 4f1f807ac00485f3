//go:build unix

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/useby/useby/shared/api"
)

func onBothRuntimes(b *testing.B, measure func(*testing.B, system)) {
	for _, c := range []system{serve, aws} {
		b.Run(c.name, func(b *testing.B) { measure(b, c) })
	}
}

// BenchmarkDeadWebhook times the cancels, and their delivery to one webhook, while another
// webhook is sent every event and never answers.
func BenchmarkDeadWebhook(b *testing.B) {
	onBothRuntimes(b, func(b *testing.B, c system) {
		a, hooks := startAgent(b, mainAgent), startWebhooks(b)
		register := c.start(b, configFor(a)+fmt.Sprintf(`notify:
  - {webhook: %[1]s/dead, events: [registered, state-changed, cancel-requested, closed]}
  - {webhook: %[1]s/live, events: [closed]}
`, hooks.URL))
		register.warmUp(b, a, 5)
		await(b, "a call to the dead webhook", hooks.hung.Load)

		jobs := a.newJobs(b, 50)
		register.all(b, jobs, steady(5, firstLook))
		awaitCancels(b, jobs).report(b)
		var deliveries delays
		for _, j := range jobs {
			await(b, "the live webhook to hear of a task", func() bool { return !hooks.receivedAt(j).IsZero() })
			deliveries = append(deliveries, hooks.receivedAt(j).Sub(j.Cancels()[0]))
		}
		slices.Sort(deliveries)
		reportMetric(b, deliveries.percentile(99), "webhook-p99-ms")
	})
}

// webhooks serves /dead, which never answers, and /live.
type webhooks struct {
	*httptest.Server
	hung atomic.Bool

	mu       sync.Mutex
	received map[string]time.Time
}

func startWebhooks(b *testing.B) *webhooks {
	hooks, mux := &webhooks{received: map[string]time.Time{}}, http.NewServeMux()
	mux.HandleFunc("/dead", func(_ http.ResponseWriter, r *http.Request) {
		hooks.hung.Store(true)
		// The server notices that a caller has gone only once the body has been read.
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	mux.HandleFunc("/live", func(w http.ResponseWriter, r *http.Request) {
		var notification api.Notification
		if err := json.NewDecoder(r.Body).Decode(&notification); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		hooks.mu.Lock()
		defer hooks.mu.Unlock()
		if hooks.received[notification.Task.TaskID].IsZero() {
			hooks.received[notification.Task.TaskID] = time.Now()
		}
	})
	hooks.Server = httptest.NewServer(mux)
	b.Cleanup(hooks.Close)
	return hooks
}

func (w *webhooks) receivedAt(j *job) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.received[j.ID]
}
