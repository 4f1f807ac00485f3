package explain

import (
	"fmt"
	"strings"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// OrphanRule describes the clock that applies without being written in a policy.
const OrphanRule = "If a policy names no orphaned clock, a task is cancelled as soon as its parent is stopped. " +
	"A durable policy escalates it instead, and shadow only records the cancel."

// Setting is a sentence about one key of a policy. It has no name if it goes on from the one before.
type Setting struct {
	Name string
	Line
}

// Policy explains each setting of a policy that is not a default.
func Policy(p api.NamedPolicy) (settings []Setting) {
	row := func(name string, tone Tone, format string, args ...any) {
		settings = append(settings, Setting{name, Line{tone, fmt.Sprintf(format, args...)}})
	}
	if p.Durable {
		row("durable", Good, "No clock may cancel a task.")
	}
	if p.Shadow {
		row("shadow", Warning, "No clock cancels a task; useby records when one would have.")
	}
	if len(p.Clocks) == 0 {
		row("clocks", Plain, "None.")
	}
	for _, clock := range policy.Clocks() {
		rule, runs := p.Clocks[clock]
		if !runs {
			continue
		}
		row(string(clock), Plain, "%s", humanize.Rule(clock, rule, p.Shadow))
		if (clock == policy.TTL || clock == policy.Working) && rule.Limit < p.Expect {
			row("", Warning, "That limit is shorter than a task usually takes (expect); check the units.")
		}
	}
	if p.Expect != 0 {
		row("expect", Plain, "A task usually takes %s.", humanize.InWords(p.Expect))
	}
	if p.Poll != 0 {
		row("poll", Plain, "Poll the agent every %s.", humanize.InWords(p.Poll))
	}
	usual := policy.New(nil)
	if p.LostAfter != usual.LostAfter {
		row("lostAfter", Plain, "A task is closed as lost once its agent has answered TaskNotFound for %s.", humanize.InWords(p.LostAfter))
	}
	if p.GiveUpAfter != usual.GiveUpAfter {
		row("giveUpAfter", Plain, "Stop watching a task that has shown no change for %s.", humanize.InWords(p.GiveUpAfter))
	}
	if p.Retention != usual.Retention {
		row("retention", Plain, "A closed task can be looked up for %s.", humanize.InWords(p.Retention))
	}
	return settings
}

// PolicyNotes says where a policy comes from, around any other notes.
func PolicyNotes(p api.NamedPolicy, notes ...string) string {
	if builtin, ok := policy.Builtin()[p.Name]; ok && builtin.Revision() == p.Revision {
		notes = append([]string{"built in"}, notes...)
	}
	if p.Publish {
		notes = append(notes, "published")
	}
	notes = append(notes, "revision "+p.Revision)
	return strings.Join(notes, "; ")
}
