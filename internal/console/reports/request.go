package reports

import (
	"fmt"
	"slices"
	"time"

	"github.com/useby/useby/internal/analytics/stats"
)

// Request says which tasks a report covers.
type Request struct {
	// Agents are the only agents that the report says anything about, unless AllAgents is set.
	// If it is empty, the report covers none.
	Agents    []string
	AllAgents bool
	// Period selects the tasks created this long before the build. Zero means all time.
	Period time.Duration
}

// key identifies a normalised request.
type key struct {
	agents    string
	allAgents bool
	period    time.Duration
}

// normalised returns a copy that shares no memory with r, and is the same for equivalent requests.
func (r Request) normalised() Request {
	if r.AllAgents {
		r.Agents = nil
	}
	r.Agents = slices.Compact(slices.Sorted(slices.Values(r.Agents)))
	return r
}

func (r Request) key() key {
	// Quoting keeps two lists of names from sharing a key, and so a report.
	return key{fmt.Sprintf("%q", r.Agents), r.AllAgents, r.Period}
}

func (r Request) selection(now time.Time) (s stats.Selection) {
	if r.Period > 0 {
		s.Since = now.Add(-r.Period).UTC()
	}
	if !r.AllAgents {
		s.Visible = func(agent string) bool {
			_, found := slices.BinarySearch(r.Agents, agent)
			return found
		}
	}
	return s
}
