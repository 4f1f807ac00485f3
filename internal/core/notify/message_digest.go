package notify

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// plural turns a headline about one task into one about several.
var plural = strings.NewReplacer("was ", "were ", "needs ", "need ", "is ", "are ", " its ", " their ")

// newDigestMessage words a digest. n is one of its events.
func newDigestMessage(n api.Notification, d digest, at addresses, now time.Time) message {
	count, what := humanize.CountGrouped(d.Count, "task"), plural.Replace(headline(n))
	fields := [][2]string{
		{"What", count + " " + what},
		{"Why, for the first example", n.Reason},
		{"When", formatPeriod(d.From, d.To, now)},
	}
	if IsWarning(n) {
		fields = append(fields, [2]string{"Cancels are due", formatPeriod(d.FirstCancel, d.LastCancel, now)})
	}
	fields = append(fields, [2]string{"Agent", n.Task.Agent})
	for _, e := range d.Examples {
		fields = append(fields, [2]string{"Example", fmt.Sprintf("%s (task %s)", e.ID, e.TaskID)})
	}
	lists := listings(n, d, now)
	return message{
		subject:  ascii(truncate(fmt.Sprintf("useby: %s at %s %s", count, truncate(n.Task.Agent, 32), what), maxSubjectLength)),
		details:  formatFields(fields),
		commands: listCommands(n.Task.Agent, lists, at.api) + formatCommand("See the first example", "show "+n.Task.ID, at.api, ""),
		links:    at.digestLinks(n.Task.Agent, lists, d.Examples),
	}
}

func formatPeriod(from, to, now time.Time) string {
	first, last := formatTime(from, now), formatTime(to, now)
	if first == last {
		return first
	}
	return "from " + first + " to " + last
}

// listing is a list of one agent's tasks, as a command asks for it and as the console does.
type listing struct {
	purpose, flags     string
	linkPurpose, query string
	// renewable says that the same flags select tasks that a renewal would save.
	renewable bool
}

// listings returns the narrowest filters that are sure to select a digest's tasks.
func listings(n api.Notification, d digest, now time.Time) []listing {
	// This leaves at least half an hour to read the message.
	closed := policy.Duration(max(now.Sub(d.From), 0).Round(time.Hour) + time.Hour).String()
	switch outcome := string(n.Task.Outcome); {
	case n.Task.Phase == api.PhaseClosed:
		return []listing{{
			purpose: "List them all (raise --closed-within if this message is old)", flags: "--closed-within " + closed + " --outcome " + outcome,
			linkPurpose: "Open the list in the console (raise closedWithin if this message is old)", query: "closedWithin=" + closed + "&outcome=" + url.QueryEscape(outcome),
		}}
	case IsWarning(n):
		// --attention would miss a task that has made progress since, whose ttl still runs.
		within := policy.Duration(max(d.LastCancel.Sub(now), 0).Truncate(time.Minute) + time.Minute).String()
		return []listing{{
			purpose: "List them all", flags: "--cancel-within " + within, renewable: true,
			linkPurpose: "Open the list in the console", query: "cancelWithin=" + within,
		}}
	case n.Type == api.EventEscalated:
		return []listing{{
			purpose: "List all that still need attention", flags: "--attention",
			linkPurpose: "Open the list in the console", query: "attention=true",
		}}
	}
	// No filter selects by any other event.
	return []listing{{
		purpose: "List the agent's open tasks", flags: "--open",
		linkPurpose: "See the agent's open tasks in the console", query: "open=true",
	}, {
		purpose: "List those that have closed since", flags: "--closed-within " + closed,
		linkPurpose: "See those that have closed since", query: "closedWithin=" + closed,
	}}
}

func listCommands(agent string, lists []listing, apiURL string) string {
	var lines strings.Builder
	for _, l := range lists {
		filter := " --agent " + agent + " " + l.flags
		lines.WriteString(formatCommand(l.purpose, "list"+filter, apiURL, ""))
		if l.renewable {
			lines.WriteString(formatCommand("Give the listed tasks more time, once you add --apply", "renew"+filter, apiURL, renewFlags))
		}
	}
	return lines.String()
}
