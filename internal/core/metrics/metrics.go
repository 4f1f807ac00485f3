// Package metrics names the few figures that show whether useby is doing its job.
// Each way of publishing them has a package beneath this one.
package metrics

import (
	"time"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Counter is something that is counted, under its name in CloudWatch.
type Counter string

// The counters.
const (
	Sweeps      Counter = deployment.MetricSweeps
	Closed      Counter = deployment.MetricClosed
	Expired     Counter = deployment.MetricExpired
	FailedLooks Counter = deployment.MetricFailedLooks
)

// Sink takes measurements, from many goroutines at once.
type Sink interface {
	Count(counter Counter, n int)
	// CancelLag takes the time from a deadline to its first CancelTask.
	CancelLag(time.Duration)
}

// Discard is a Sink that keeps nothing.
type Discard struct{}

// Count implements Sink.
func (Discard) Count(Counter, int) {}

// CancelLag implements Sink.
func (Discard) CancelLag(time.Duration) {}

// CountOutcomes counts the tasks that these changes closed.
func CountOutcomes(sink Sink, changes []task.Change) {
	var closed, expired int
	for _, change := range changes {
		if len(change.Events) == 0 || change.Record.Open() {
			continue
		}
		if closed++; change.Record.End.Outcome == api.OutcomeExpired {
			expired++
		}
	}
	if closed > 0 {
		// A zero is a measurement too: the share that expired needs both figures.
		sink.Count(Closed, closed)
		sink.Count(Expired, expired)
	}
}
