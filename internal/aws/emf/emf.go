// Package emf publishes metrics as log lines in CloudWatch's embedded metric format, which
// needs no API call and no permission.
package emf

import (
	"log/slog"
	"time"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/metrics"
)

// Sink is a metrics.Sink. It does not buffer, because Lambda freezes a function as soon as
// it replies.
type Sink struct {
	// Log must write one JSON object on each line.
	Log   *slog.Logger
	Stack string
	Now   func() time.Time
}

// metadata tells CloudWatch which of a line's members are metrics.
type metadata struct {
	Timestamp         int64
	CloudWatchMetrics []directive
}

type directive struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []definition
}

type definition struct{ Name, Unit string }

// Count implements metrics.Sink.
func (s Sink) Count(counter metrics.Name, n int) {
	s.put(definition{string(counter), "Count"}, int64(n))
}

// CancelLag implements metrics.Sink.
func (s Sink) CancelLag(lag time.Duration) {
	s.put(definition{string(metrics.CancelLag), "Milliseconds"}, lag.Milliseconds())
}

func (s Sink) put(metric definition, value int64) {
	s.Log.Info("metric", deployment.MetricDimension, s.Stack, metric.Name, value, "_aws", metadata{
		Timestamp: s.Now().UnixMilli(),
		CloudWatchMetrics: []directive{{
			Namespace:  deployment.MetricNamespace,
			Dimensions: [][]string{{deployment.MetricDimension}},
			Metrics:    []definition{metric},
		}},
	})
}
