package cli

import (
	"fmt"
	"strings"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// printPolicy explains a policy. The notes go in brackets after its name.
func (s *styledWriter) printPolicy(p api.NamedPolicy, notes ...string) {
	if builtin, ok := policy.Builtin()[p.Name]; ok && builtin.Revision() == p.Revision {
		notes = append([]string{"built in"}, notes...)
	}
	if p.Publish {
		notes = append(notes, "published")
	}
	notes = append(notes, "revision "+p.Revision)
	s.write(s.styled(bold, "Policy "+p.Name) + " " + s.styled(dim, "("+strings.Join(notes, "; ")+")") + "\n")

	var rows [][]cell
	row := func(name string, style style, format string, args ...any) {
		// Pad to the longest clock name, so that the columns line up across policies.
		rows = append(rows, []cell{{dim, fmt.Sprintf("%-*s", len(policy.InputRequired), name)}, {style, fmt.Sprintf(format, args...)}})
	}
	if p.Durable {
		row("durable", green, "No clock may cancel a task.")
	}
	if p.Shadow {
		row("shadow", yellow, "No clock cancels a task; useby records when one would have.")
	}
	if len(p.Clocks) == 0 {
		row("clocks", plain, "None.")
	}
	for _, clock := range policy.Clocks() {
		rule, runs := p.Clocks[clock]
		if !runs {
			continue
		}
		row(string(clock), plain, "%s", humanize.Rule(clock, rule, p.Shadow))
		if (clock == policy.TTL || clock == policy.Working) && rule.Limit < p.Expect {
			row("", yellow, "That limit is shorter than a task usually takes (expect); check the units.")
		}
	}
	if p.Expect != 0 {
		row("expect", plain, "A task usually takes %s.", humanize.InWords(p.Expect))
	}
	if p.Poll != 0 {
		row("poll", plain, "Poll the agent every %s.", humanize.InWords(p.Poll))
	}
	usual := policy.New(nil)
	if p.LostAfter != usual.LostAfter {
		row("lostAfter", plain, "A task is closed as lost once its agent has answered TaskNotFound for %s.", humanize.InWords(p.LostAfter))
	}
	if p.GiveUpAfter != usual.GiveUpAfter {
		row("giveUpAfter", plain, "Stop watching a task that has shown no change for %s.", humanize.InWords(p.GiveUpAfter))
	}
	if p.Retention != usual.Retention {
		row("retention", plain, "A closed task can be looked up for %s.", humanize.InWords(p.Retention))
	}
	s.printTable(2, rows)
}

// printOrphanRule ends a list of policies with the clock that applies without being written.
func (s *styledWriter) printOrphanRule() {
	s.printLine(plain, "If a policy names no orphaned clock, a task is cancelled as soon as its parent is stopped. "+
		"A durable policy escalates it instead, and shadow only records the cancel.")
}
