package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Entry is a line of a timeline.
type Entry struct {
	At time.Time
	Line
	Detail string
}

// Past returns a task's history, oldest first.
func Past(t api.Task) (entries []Entry) {
	if len(t.History) == 0 {
		return nil
	}
	switch {
	case t.History[0].Type != api.EventRegistered:
		entries = append(entries, Entry{t.CreatedAt, Line{Plain, "created"}, "older events are only in the event log"})
	case t.History[0].At.Sub(t.CreatedAt) >= time.Second:
		entries = append(entries, Entry{t.CreatedAt, Line{Plain, "created"}, ""})
	}
	for _, e := range t.History {
		entries = append(entries, entryOf(e, t))
	}
	return entries
}

func entryOf(e api.Event, t api.Task) Entry {
	entry := Entry{e.At, Line{Plain, string(e.Type)}, strings.TrimLeft(describeCause(e), ",: ")}
	switch e.Type {
	case api.EventStateChanged:
		entry.Text = string(e.State)
		switch stayed := humanize.Span(time.Duration(e.StayedMs) * time.Millisecond); {
		case e.Reason != "":
			entry.Detail = fmt.Sprintf("after %s %s", stayed, e.Reason)
		case e.PreviousState == e.State:
			entry.Detail = "a new question, " + stayed + " after the previous one"
		case e.StayedMs > 0:
			entry.Detail = fmt.Sprintf("after %s %s", stayed, e.PreviousState)
		}
	case api.EventRenewed, api.EventReapplied:
		entry.Tone = Good
	case api.EventCancelWithdrawn:
		entry.Tone, entry.Detail = Good, e.Reason
	case api.EventEscalated, api.EventWouldCancel, api.EventCancelHeld:
		entry.Tone = Warning
	case api.EventCancelRequested:
		entry.Tone = Bad
	case api.EventCancelRefused:
		entry.Tone, entry.Detail = Bad, e.Reason
	case api.EventClosed:
		entry.Line = Line{OutcomeTone(t.Outcome), string(t.Outcome)}
		if t.State.Terminal() {
			entry.Detail = "the agent says it is " + string(t.State)
		}
	}
	return entry
}

// Future returns what useby plans for a task, soonest first.
func Future(t api.Task, paused bool, now time.Time) (entries []Entry) {
	if !IsOpen(t) {
		return nil
	}
	d := t.Deadline
	// Every step starts with a look, which needs no line of its own.
	if !t.NextLookAt.IsZero() && (d == nil || t.Phase == api.PhaseCanceling || t.NextLookAt.Sub(d.At).Abs() >= time.Second) {
		entries = append(entries, Entry{t.NextLookAt, Line{Faint, "next look"}, ""})
	}
	if t.RenewedUntil.After(now) {
		entries = append(entries, Entry{t.RenewedUntil, Line{Faint, "renewal ends"}, ""})
	}
	if d != nil && t.Phase == api.PhaseWatching && d.At.After(now) {
		entry := Entry{d.At, Line{Strong, string(d.Action)}, fmt.Sprintf("by the %s clock, unless something changes", d.Clock)}
		if d.Action == policy.Cancel && t.Shadow {
			entry.Text = string(api.EventWouldCancel)
		} else if d.Action == policy.Cancel && paused {
			entry.Text = string(api.EventCancelHeld)
		}
		entries = append(entries, entry)
	}
	if cancelFollows(t) && t.Phase == api.PhaseWatching && t.CancelAt.After(now) {
		entry := Entry{t.CancelAt, Line{Strong, string(policy.Cancel)}, "unless something changes"}
		if paused {
			entry.Text = string(api.EventCancelHeld)
		}
		entries = append(entries, entry)
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.At.UnixMilli(), b.At.UnixMilli()) })
	return entries
}
