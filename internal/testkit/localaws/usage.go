package localaws

import (
	"github.com/useby/useby/internal/testkit/localaws/lambda"
	"github.com/useby/useby/internal/testkit/localaws/meter"
)

// Usage is what AWS would have charged for since the stack started. It leaves out a test's own
// calls through [Stack.AWS].
type Usage struct {
	meter.Counts
	// Functions is keyed by each function's name, such as sweeper.
	Functions map[string]lambda.Usage
}

// Usage returns the totals so far.
func (s *Stack) Usage() Usage {
	usage := Usage{Counts: s.meter.Counts(), Functions: map[string]lambda.Usage{}}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.functions {
		usage.Functions[f.name] = f.Usage()
	}
	return usage
}
