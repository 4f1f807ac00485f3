// Package oracle judges a simulated run against useby's guarantees. It knows what
// really happened at each agent, what callers asked and were told, and how the API
// showed a task after each write. It uses none of useby's rules, and reads the true
// time, which in a simulation is virtual.
package oracle

import (
	"fmt"
	"time"

	"github.com/useby/useby/shared/policy"
)

// Guarantee is the number of a guarantee in docs/internals/guarantees.md.
type Guarantee int

// The guarantees.
const (
	NeverEarly Guarantee = iota + 1
	CallersWin
	OneOutcome
	EventsLogged
	AgentsApart
	SecretsKept
	PeopleTold
)

// Violation is a guarantee that was broken, and how.
type Violation struct {
	Guarantee Guarantee
	Text      string
}

func (v Violation) String() string { return fmt.Sprintf("guarantee %d: %s", v.Guarantee, v.Text) }

// Rules is what the oracle is told before a run.
type Rules struct {
	Policies map[string]policy.Policy
	// Skew is the most by which two of useby's clocks differ.
	Skew time.Duration
	// Timeout is the longest that a call to an agent can take.
	Timeout time.Duration
	// Report is given each violation as it happens.
	Report func(Violation)
}

// Oracle judges one run.
type Oracle struct {
	Rules
	// watches is in the order that the records began.
	watches []*watch
	byNonce map[string]*watch
	pauses  map[string]pause
	secrets []string
}

// New returns an oracle that has seen nothing.
func New(rules Rules) *Oracle {
	// useby rounds times to the millisecond, and the oracle must forgive no more.
	rules.Skew += time.Millisecond
	return &Oracle{Rules: rules, byNonce: map[string]*watch{}, pauses: map[string]pause{}}
}

// Broken reports a violation.
func (o *Oracle) Broken(g Guarantee, format string, args ...any) {
	o.Report(Violation{Guarantee: g, Text: fmt.Sprintf(format, args...)})
}
