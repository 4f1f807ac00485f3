package report

import (
	"fmt"
	"strings"

	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/policy"
)

// Orphans counts what the orphaned clock did.
type Orphans struct {
	// Stopped counts the tasks that it cancelled, which are also among the expired.
	Stopped int `json:"stopped"`
	// WouldStop counts those that it would have cancelled without shadow mode.
	WouldStop int `json:"wouldStop"`
}

func (o *Orphans) add(g *stats.Group) {
	stopped, wouldStop := g.Cancels(policy.Orphaned)
	o.Stopped += stopped
	o.WouldStop += wouldStop
}

// Describe puts the counts in words, or returns nothing if both are zero.
func (o Orphans) Describe() string {
	var sentences []string
	if o.Stopped > 0 {
		sentences = append(sentences, fmt.Sprintf("Orphans stopped: %s, counted as expired.", humanize.Number(o.Stopped)))
	}
	if o.WouldStop > 0 {
		sentences = append(sentences, fmt.Sprintf("Orphans that would have been stopped without shadow: %s.", humanize.Number(o.WouldStop)))
	}
	return strings.Join(sentences, " ")
}
