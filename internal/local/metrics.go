package local

import (
	"math"
	"net/http"

	"github.com/useby/useby/internal/local/bolt"
)

const metricsPath = "/metrics"

// withMetrics adds the metrics route to the API. It adds gauges for what AWS's services
// report themselves: the backlog of each stream reader, and the failed deliveries.
func (s *Server) withMetrics(api http.Handler) http.Handler {
	s.metrics.Gauge("recorder_backlog", "Changes that are yet to be written to the log.", backlog(s.recorder.reader))
	s.metrics.Gauge("notifier_backlog", "Changes that are yet to be queued for webhooks.", backlog(s.notifier.reader))
	s.metrics.Gauge("failed_deliveries", "Notifications that were given up on, and are kept for replay.", func() float64 {
		failed, err := s.notifier.outbox.List()
		return gaugeValue(len(failed), err)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == metricsPath && r.Method == http.MethodGet {
			s.metrics.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

func backlog(reader *bolt.Reader) func() float64 {
	return func() float64 { return gaugeValue(reader.Backlog()) }
}

func gaugeValue(n int, err error) float64 {
	if err != nil {
		return math.NaN()
	}
	return float64(n)
}
