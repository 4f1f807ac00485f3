package localaws

import (
	"github.com/useby/useby/internal/testkit/localaws/lambda"
	"github.com/useby/useby/internal/testkit/localaws/meter"
)

// Usage is what AWS would have charged for since the rig started. It leaves out
// whatever a test itself does through [Rig.AWS].
type Usage struct {
	meter.Counts
	// Functions goes by each function's name, such as sweeper.
	Functions map[string]lambda.Usage
}

// Usage returns the totals so far.
func (r *Stack) Usage() Usage {
	usage := Usage{Counts: r.meter.Counts(), Functions: map[string]lambda.Usage{}}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range r.functions {
		usage.Functions[f.name] = f.Usage()
	}
	return usage
}
