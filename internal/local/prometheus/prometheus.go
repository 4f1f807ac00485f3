// Package prometheus publishes metrics for Prometheus to scrape.
package prometheus

import (
	"sync"
	"time"

	client "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/useby/useby/internal/core/metrics"
)

const namespace = "useby"

// Sink is a metrics.Sink that also keeps the metrics that only useby serve has.
type Sink struct {
	registry     *client.Registry
	factory      promauto.Factory
	counters     map[metrics.Name]client.Counter
	lag          client.Histogram
	refusals     *client.CounterVec
	reloads      client.Counter
	reloadFailed client.Gauge

	compacted        client.Counter
	compactionFailed client.Gauge

	mu     sync.Mutex
	closed map[closedKey]int
}

// New returns a sink with every metric at zero.
func New() *Sink {
	registry := client.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string) client.Counter {
		return factory.NewCounter(client.CounterOpts{Namespace: namespace, Name: name, Help: help})
	}
	return &Sink{
		registry: registry,
		factory:  factory,
		counters: map[metrics.Name]client.Counter{
			metrics.Sweeps:      counter("sweeps_total", "Scheduled sweeps that ended without an error."),
			metrics.Closed:      counter("closed_total", "Tasks that closed, with any outcome."),
			metrics.Expired:     counter("expired_total", "Tasks that a clock cancelled."),
			metrics.FailedLooks: counter("failed_looks_total", "Looks that got no usable answer."),
		},
		lag: factory.NewHistogram(client.HistogramOpts{
			Namespace: namespace, Name: "cancel_lag_seconds", Help: "Time from a deadline to its first CancelTask.",
			Buckets: []float64{.01, .05, .25, 1, 5, 30, 120, 600},
		}),
		refusals: factory.NewCounterVec(client.CounterOpts{
			Namespace: namespace, Name: "refused_requests_total", Help: "Requests that got 429, by the limit that they reached.",
		}, []string{"kind"}),
		reloads: counter("reloads_total", "Reloads that put a configuration in force."),
		reloadFailed: factory.NewGauge(client.GaugeOpts{
			Namespace: namespace, Name: "reload_failed", Help: "1 if the latest reload failed, and left an older configuration in force.",
		}),
		compacted: counter("compacted_files_total", "Log files that were deleted because a merged file holds their rows."),
		compactionFailed: factory.NewGauge(client.GaugeOpts{
			Namespace: namespace, Name: "compaction_failed", Help: "1 if the latest run of the logs' compaction failed.",
		}),
		closed: map[closedKey]int{},
	}
}

// Gauge adds a gauge that is read at each scrape.
func (s *Sink) Gauge(name, help string, read func() float64) {
	s.factory.NewGaugeFunc(client.GaugeOpts{Namespace: namespace, Name: name, Help: help}, read)
}

// Count implements metrics.Sink.
func (s *Sink) Count(counter metrics.Name, n int) { s.counters[counter].Add(float64(n)) }

// CancelLag implements metrics.Sink.
func (s *Sink) CancelLag(lag time.Duration) { s.lag.Observe(lag.Seconds()) }

// Refusals returns a function that counts a refused request of this kind.
func (s *Sink) Refusals(kind string) func() { return s.refusals.WithLabelValues(kind).Inc }

// Reloaded records the result of a reload.
func (s *Sink) Reloaded(ok bool) {
	if !ok {
		s.reloadFailed.Set(1)
		return
	}
	s.reloadFailed.Set(0)
	s.reloads.Inc()
}

// Compacted records the result of a run of the compactor.
func (s *Sink) Compacted(deleted int, ok bool) {
	s.compacted.Add(float64(deleted))
	if ok {
		s.compactionFailed.Set(0)
	} else {
		s.compactionFailed.Set(1)
	}
}
