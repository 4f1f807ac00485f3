package cli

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

// timelineEntry is a line of a timeline.
type timelineEntry struct {
	at     time.Time
	what   cell
	detail string
}

// printTimeline writes a task's past and then its future, in the reader's time zone.
func (s *styledWriter) printTimeline(t api.Task, paused bool, now time.Time) {
	var (
		rows = [][]cell{}
		day  string
	)
	add := func(m timelineEntry, mark, when string) {
		at := m.at.In(now.Location())
		if today := at.Format("Mon 2 Jan"); today != day {
			day = today
			rows = append(rows, []cell{{bold, day}, {dim, at.Format("MST")}, {}, {}})
		}
		rows = append(rows, []cell{{plain, at.Format(time.TimeOnly)}, {dim, when}, {m.what.style, mark + " " + m.what.text}, {plain, m.detail}})
	}
	for _, m := range pastEntries(t) {
		add(m, "●", ago(m.at, now))
	}
	for _, m := range futureEntries(t, paused, now) {
		add(m, "○", humanize.Relative(m.at, now))
	}
	s.table(2, rows)
}

func pastEntries(t api.Task) (moments []timelineEntry) {
	switch {
	case len(t.History) == 0:
	case t.History[0].Type != api.EventRegistered:
		moments = append(moments, timelineEntry{t.CreatedAt, cell{plain, "created"}, "older events are only in the event log"})
	case t.History[0].At.Sub(t.CreatedAt) >= time.Second:
		moments = append(moments, timelineEntry{t.CreatedAt, cell{plain, "created"}, ""})
	}
	for _, e := range t.History {
		moments = append(moments, timelineEntryOf(e, t))
	}
	return moments
}

func timelineEntryOf(e api.Event, t api.Task) timelineEntry {
	m := timelineEntry{e.At, cell{plain, string(e.Type)}, strings.TrimLeft(describeCause(e), ",: ")}
	switch e.Type {
	case api.EventStateChanged:
		m.what.text = string(e.State)
		switch stayed := humanize.Span(time.Duration(e.StayedMs) * time.Millisecond); {
		case e.Reason != "":
			m.detail = fmt.Sprintf("after %s %s", stayed, e.Reason)
		case e.PreviousState == e.State:
			m.detail = "a new question, " + stayed + " after the previous one"
		case e.StayedMs > 0:
			m.detail = fmt.Sprintf("after %s %s", stayed, e.PreviousState)
		}
	case api.EventRenewed, api.EventReapplied:
		m.what.style = green
	case api.EventCancelWithdrawn:
		m.what.style, m.detail = green, e.Reason
	case api.EventEscalated, api.EventWouldCancel, api.EventCancelHeld:
		m.what.style = yellow
	case api.EventCancelRequested:
		m.what.style = red
	case api.EventCancelRefused:
		m.what.style, m.detail = red, e.Reason
	case api.EventClosed:
		m.what = cell{outcomeStyle(t.Outcome), string(t.Outcome)}
		if t.State.Terminal() {
			m.detail = "the agent says it is " + string(t.State)
		}
	}
	return m
}

func futureEntries(t api.Task, paused bool, now time.Time) (moments []timelineEntry) {
	if !isOpen(t) {
		return nil
	}
	d := t.Deadline
	// Every step starts with a look, which needs no line of its own.
	if !t.NextLookAt.IsZero() && (d == nil || t.Phase == api.PhaseCanceling || t.NextLookAt.Sub(d.At).Abs() >= time.Second) {
		moments = append(moments, timelineEntry{t.NextLookAt, cell{dim, "next look"}, ""})
	}
	if t.RenewedUntil.After(now) {
		moments = append(moments, timelineEntry{t.RenewedUntil, cell{dim, "renewal ends"}, ""})
	}
	if d != nil && t.Phase == api.PhaseWatching && d.At.After(now) {
		m := timelineEntry{d.At, cell{bold, string(d.Action)}, fmt.Sprintf("by the %s clock, unless something changes", d.Clock)}
		if d.Action == policy.Cancel && t.Shadow {
			m.what.text = string(api.EventWouldCancel)
		} else if d.Action == policy.Cancel && paused {
			m.what.text = string(api.EventCancelHeld)
		}
		moments = append(moments, m)
	}
	slices.SortStableFunc(moments, func(a, b timelineEntry) int { return cmp.Compare(a.at.UnixMilli(), b.at.UnixMilli()) })
	return moments
}
