package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	// maxSubjectLength is SNS's limit.
	maxSubjectLength = 99
	// maxFieldLength keeps a message short, whatever a registration holds.
	maxFieldLength = 1200
)

// message is a notification as text for people. Text from users appears only in the
// subject and details, where it cannot start a new line, and never in the links or commands.
type message struct {
	subject, details, commands string
	links                      []link
}

func newMessage(n api.Notification, at addresses, now time.Time) message {
	return message{subject: subject(n), details: details(n, now), commands: commands(n.Task, at.api), links: at.taskLinks(n.Task.ID)}
}

var headlines = map[api.EventType]string{
	api.EventRegistered:      "was registered",
	api.EventRenewed:         "was given more time",
	api.EventEscalated:       "needs attention",
	api.EventWouldCancel:     "would have been cancelled",
	api.EventCancelRequested: "is being cancelled",
	api.EventCancelRefused:   "refused a cancel",
	api.EventCancelWithdrawn: "is no longer being cancelled",
	api.EventCancelHeld:      "was spared by a pause",
	api.EventReapplied:       "had its policy reapplied",
}

func headline(n api.Notification) string {
	switch n.Type {
	case api.EventStateChanged:
		return "is now " + string(n.State)
	case api.EventClosed:
		return "closed as " + string(n.Task.Outcome)
	}
	return cmp.Or(headlines[n.Type], string(n.Type))
}

// subject truncates the names if it is too long, and keeps the headline.
func subject(n api.Notification) string {
	start, end := "useby: "+truncate(n.Task.Agent, 32)+" task ", " "+truncate(headline(n), 32)
	return ascii(start + truncate(n.Task.TaskID, maxSubjectLength-len([]rune(start+end))) + end)
}

// ascii keeps only printable ASCII, which every mail system supports in a subject.
func ascii(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, s)
}

// truncate cuts s to at most limit characters, including a final "...".
func truncate(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		return string(runes[:limit-3]) + "..."
	}
	return s
}

func details(n api.Notification, now time.Time) string {
	t := n.Task
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(t.Labels)) {
		labels = append(labels, name+"="+t.Labels[name])
	}
	return formatFields([][2]string{
		{"What", "the task " + headline(n)},
		{"Why", n.Reason},
		{"Asked by", n.Caller},
		{"When", formatTime(n.At, now)},
		{"Next", nextStep(t, now)},
		{"Agent", t.Agent},
		{"Task", t.TaskID},
		{"Tenant", t.Tenant},
		{"Context", t.ContextID},
		{"Parent", describeParent(t)},
		{"State", string(t.State)},
		{"Policy", t.Policy},
		{"Labels", strings.Join(labels, ", ")},
	})
}

// describeParent also says what the parent means for the task, which nextStep cannot foresee.
func describeParent(t api.Task) string {
	if t.Parent == nil {
		return ""
	}
	name := fmt.Sprintf("%s (task %s at %s)", t.Parent.ID, t.Parent.TaskID, t.Parent.Agent)
	switch {
	case !t.OrphanedAt.IsZero():
		return name + ", which was stopped"
	case t.Phase == api.PhaseWatching:
		return name + "; if it is stopped, this task's orphaned clock starts"
	}
	return name
}

// formatFields writes a line for each name and value, and leaves out the empty values.
func formatFields(fields [][2]string) string {
	var lines strings.Builder
	for _, field := range fields {
		if field[1] != "" {
			fmt.Fprintf(&lines, "%s: %s\n", field[0], truncate(humanize.Safe(field[1]), maxFieldLength))
		}
	}
	return lines.String()
}

func formatTime(at, now time.Time) string {
	return fmt.Sprintf("%s (%s)", at.UTC().Format("Mon 2 Jan 15:04:05 MST"), humanize.Relative(at, now))
}

// nextStep says what will happen to the task if nobody acts.
func nextStep(t api.Task, now time.Time) string {
	d := t.Deadline
	switch {
	case t.Phase == api.PhaseClosed && t.State.Terminal():
		return "nothing; the task has ended"
	case t.Phase == api.PhaseClosed:
		return "nothing; useby has stopped watching the task, which may still be running"
	case t.Phase == api.PhaseCanceling:
		return "useby is asking the agent to cancel it, and it can no longer be renewed"
	case t.Held:
		return "it will be cancelled once its agent is resumed"
	case d == nil:
		return "useby keeps watching, but no clock has a step to take in this state"
	}
	var step string
	switch {
	case d.Action == policy.Renew:
		step = "check it for progress"
	case d.Action == policy.Escalate:
		step = "escalate it"
	case t.Shadow:
		step = "record that it would cancel it"
	default:
		step = "cancel it"
	}
	// A delivery can be retried for hours, and still carries the task's original state.
	if d.At.Before(now) {
		return fmt.Sprintf("the %s clock was due to %s on %s, so check where it stands now", d.Clock, step, formatTime(d.At, now))
	}
	return fmt.Sprintf("unless something changes, the %s clock will %s on %s", d.Clock, step, formatTime(d.At, now))
}

const renewFlags = ` --for 1h --reason "looking into it"`

// commands offers only what the task's phase allows.
func commands(t api.Task, apiURL string) string {
	var lines strings.Builder
	offer := func(purpose, command, flags string) {
		lines.WriteString(formatCommand(purpose, command+" "+t.ID, apiURL, flags))
	}
	offer("See where it stands", "show", "")
	if t.Phase == api.PhaseWatching {
		offer("Give it more time", "renew", renewFlags)
		offer("Cancel it now, which cannot be undone and also stops the tasks that it delegated", "cancel", "")
	}
	if t.Phase != api.PhaseClosed {
		offer("Stop watching it, and leave it running", "release", "")
	}
	return lines.String()
}

func formatCommand(purpose, command, apiURL, flags string) string {
	return fmt.Sprintf("%s:\n  useby %s --api %s%s\n", purpose, command, shellQuote(apiURL), flags)
}

// shellQuote quotes a URL with an IPv6 address, which a shell would take for a pattern.
func shellQuote(url string) string {
	if strings.Contains(url, "[") {
		return `"` + url + `"`
	}
	return url
}
