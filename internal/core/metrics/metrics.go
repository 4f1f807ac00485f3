// Package metrics defines the metrics that show whether useby is working. Packages aws/emf
// and local/prometheus publish them.
package metrics

import (
	"iter"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Name is a metric's name in CloudWatch.
type Name string

// The metrics. All but CancelLag are counts.
const (
	// Sweeps counts the scheduled sweeps that ended without an error.
	Sweeps Name = "Sweeps"
	// Closed counts the tasks that closed, and Expired those of them that expired.
	Closed  Name = "Closed"
	Expired Name = "Expired"
	// FailedLooks counts the looks that got no usable answer.
	FailedLooks Name = "FailedLooks"
	// FailingDeliveries counts the failed attempts at notifications that have been failing for
	// minutes. Only the AWS stack reports it.
	FailingDeliveries Name = "FailingDeliveries"
	// CancelLag is the milliseconds from a deadline to its first CancelTask.
	CancelLag Name = "CancelLag"
)

// Sink records measurements. It must be safe for concurrent use.
type Sink interface {
	Count(counter Name, n int)
	// CancelLag records the time from a deadline to its first CancelTask.
	CancelLag(time.Duration)
}

// Discard is a Sink that keeps nothing.
type Discard struct{}

// Count implements Sink.
func (Discard) Count(Name, int) {}

// CancelLag implements Sink.
func (Discard) CancelLag(time.Duration) {}

// ClosedBy yields the tasks that these changes closed.
func ClosedBy(changes []store.Change) iter.Seq[*task.Record] {
	return func(yield func(*task.Record) bool) {
		for _, change := range changes {
			if len(change.Events) > 0 && !change.Record.Open() && !yield(change.Record) {
				return
			}
		}
	}
}

// CountOutcomes counts the tasks that these changes closed.
func CountOutcomes(sink Sink, changes []store.Change) {
	var closed, expired int
	for r := range ClosedBy(changes) {
		if closed++; r.End.Outcome == api.OutcomeExpired {
			expired++
		}
	}
	if closed > 0 {
		// Expired is reported even when it is zero, because the expiry rate needs both
		// counts.
		sink.Count(Closed, closed)
		sink.Count(Expired, expired)
	}
}
