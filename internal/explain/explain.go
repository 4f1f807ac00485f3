// Package explain puts what the API says of tasks, agents and policies into words, so that the
// commands and the console say the same. facts.go has the questions about a task that both ask.
// Times are in the zone of the now that is passed in.
package explain

import (
	"fmt"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// Tone says how to show a line: a colour in a terminal, and a class in the console.
type Tone string

// The tones.
const (
	Plain   Tone = ""
	Strong  Tone = "strong"
	Faint   Tone = "faint"
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// Line is a few words for a person. They can hold a caller's text, so they need escaping.
type Line struct {
	Tone Tone
	Text string
}

// Ago formats a past time. It never says "in 2s", even if this machine's clock is behind.
func Ago(at, now time.Time) string {
	if now.Sub(at) < time.Second {
		return "just now"
	}
	return humanize.Relative(at, now)
}

// LocalTime formats a time in the reader's zone, with the date unless it is today, and the
// year if it is far off.
func LocalTime(at, now time.Time) string {
	if at = at.In(now.Location()); at.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return at.Format("15:04")
	}
	if at.Sub(now).Abs() > 180*24*time.Hour {
		return at.Format("Mon 2 Jan 2006 15:04")
	}
	return at.Format("Mon 2 Jan 15:04")
}

// dueIn formats the time of a step, as in "in 5m" or "due 5m ago".
func dueIn(at, now time.Time) string {
	if at.After(now) {
		return humanize.Relative(at, now)
	}
	return "due " + humanize.Relative(at, now)
}

// describeCause says who or what caused an event, as the end of a sentence.
func describeCause(e api.Event) (text string) {
	switch {
	case e.Clock != "" && e.Reason != "":
		return fmt.Sprintf(", by the %s clock: %s", e.Clock, e.Reason)
	case e.Caller != "":
		text = ", by " + e.Caller
	}
	if e.Reason != "" {
		text += fmt.Sprintf(": %q", e.Reason)
	}
	return text
}
