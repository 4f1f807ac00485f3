// Package oracle checks a simulated run against useby's guarantees. It knows what really
// happened at each agent, what callers asked and were told, and how the API showed a task
// after each write. It shares no code with useby's rules, and its clock has no skew.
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
	AgentsIsolated
	SecretsKept
	Escalates
	OrphansFollow
)

// Violation is a guarantee that was broken, and how.
type Violation struct {
	Guarantee Guarantee
	Text      string
}

func (v Violation) String() string { return fmt.Sprintf("guarantee %d: %s", v.Guarantee, v.Text) }

// Options describes a run.
type Options struct {
	Policies map[string]policy.Policy
	// Skew is the largest difference between two of useby's clocks.
	Skew time.Duration
	// Timeout is the longest that a call to an agent can take.
	Timeout time.Duration
	// Lateness is the longest that a wake-up and its work can take when nothing goes wrong.
	Lateness time.Duration
	// FaultsEnd is when the faults of useby and AWS stop. It is zero if the run has none.
	FaultsEnd time.Time
	// Applied is called each time that a check applies which does not always.
	Applied func(check string)
	// Report is called for each violation as it happens.
	Report func(Violation)
}

// Oracle checks one run.
type Oracle struct {
	Options
	// records is in order of registration.
	records []*record
	byNonce map[string]*record
	pauses  map[string]pause
	secrets []string
}

// New returns an oracle that has seen nothing.
func New(options Options) *Oracle {
	// useby rounds times to the millisecond. The oracle allows for that, and no more.
	options.Skew += time.Millisecond
	return &Oracle{Options: options, byNonce: map[string]*record{}, pauses: map[string]pause{}}
}

// Reportf reports a violation.
func (o *Oracle) Reportf(g Guarantee, format string, args ...any) {
	o.Report(Violation{Guarantee: g, Text: fmt.Sprintf(format, args...)})
}
