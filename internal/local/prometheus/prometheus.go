// Package prometheus publishes metrics for Prometheus to scrape.
package prometheus

import (
	"net/http"
	"time"

	client "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/useby/useby/internal/core/metrics"
)

const namespace = "useby"

// Sink is a metrics.Sink, and the HTTP handler that serves its metrics.
type Sink struct {
	http.Handler
	factory  promauto.Factory
	counters map[metrics.Name]client.Counter
	lag      client.Histogram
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
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		factory: factory,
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
