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
	// longestSubject is SNS's limit.
	longestSubject = 99
	// longestFact keeps a message to a screen or so, whatever a registration holds.
	longestFact = 1200
)

// message is a notification in words. Users' text is in the subject and the story,
// where it cannot start a line of its own, and never in the commands.
type message struct {
	subject, story, commands string
}

func word(n api.Notification, apiURL string, now time.Time) message {
	return message{subject: subject(n), story: story(n, now), commands: commands(n.Task, apiURL)}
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

// subject is printable ASCII, which every mail system carries as it is. The names
// are cut short before the headline is.
func subject(n api.Notification) string {
	ascii := func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}
	start, end := "useby: "+clip(n.Task.Agent, 32)+" task ", " "+clip(headline(n), 32)
	return strings.Map(ascii, start+clip(n.Task.TaskID, longestSubject-len([]rune(start+end)))+end)
}

// clip cuts s to at most this many characters, the last three of them dots.
func clip(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most-3]) + "..."
	}
	return s
}

func story(n api.Notification, now time.Time) string {
	t := n.Task
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(t.Labels)) {
		labels = append(labels, name+"="+t.Labels[name])
	}
	var lines strings.Builder
	for _, fact := range [][2]string{
		{"What", "the task " + headline(n)},
		{"Why", n.Reason},
		{"Asked by", n.Caller},
		{"When", moment(n.At, now)},
		{"Next", next(t, now)},
		{"Agent", t.Agent},
		{"Task", t.TaskID},
		{"Tenant", t.Tenant},
		{"Context", t.ContextID},
		{"State", string(t.State)},
		{"Policy", t.Policy},
		{"Labels", strings.Join(labels, ", ")},
	} {
		if fact[1] != "" {
			fmt.Fprintf(&lines, "%s: %s\n", fact[0], clip(humanize.Safe(fact[1]), longestFact))
		}
	}
	return lines.String()
}

func moment(at, now time.Time) string {
	return fmt.Sprintf("%s (%s)", at.UTC().Format("Mon 2 Jan 15:04:05 MST"), humanize.Relative(at, now))
}

// next says what will become of the task if nobody steps in.
func next(t api.Task, now time.Time) string {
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
	// A delivery can be retried for hours, and carries the task as it stood at first.
	if d.At.Before(now) {
		return fmt.Sprintf("the %s clock was due to %s on %s, so check where it stands now", d.Clock, step, moment(d.At, now))
	}
	return fmt.Sprintf("unless something changes, the %s clock will %s on %s", d.Clock, step, moment(d.At, now))
}

// commands offers only what the task's phase allows.
func commands(t api.Task, apiURL string) string {
	var lines strings.Builder
	offer := func(purpose, command, flags string) {
		fmt.Fprintf(&lines, "%s:\n  useby %s %s --api %s%s\n", purpose, command, t.ID, shellWord(apiURL), flags)
	}
	offer("See where it stands", "show", "")
	if t.Phase == api.PhaseWatching {
		offer("Give it more time", "renew", ` --for 1h --reason "looking into it"`)
		offer("Cancel it now, which cannot be undone", "cancel", "")
	}
	if t.Phase != api.PhaseClosed {
		offer("Stop watching it, and leave it running", "release", "")
	}
	return lines.String()
}

// shellWord quotes a URL with an IPv6 address, which a shell would take for a pattern.
func shellWord(url string) string {
	if strings.Contains(url, "[") {
		return `"` + url + `"`
	}
	return url
}
