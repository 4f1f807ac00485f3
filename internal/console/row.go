package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

const (
	// imminent is how near a cancel must be to stand out.
	imminent = 5 * time.Minute
	// A row has room for so many labels, and for an id of so many characters.
	maxRowLabels = 3
	maxIDLength  = 72
)

// shortID cuts a long id in the middle, because ids often differ only at one end.
func shortID(id string) string {
	if runes := []rune(id); len(runes) > maxIDLength {
		id = string(runes[:maxIDLength/2]) + "…" + string(runes[len(runes)-maxIDLength/2:])
	}
	return humanize.Safe(id)
}

// row is a task in a list.
type row struct {
	api.Task
	// Key tells the row from any other on the page, so that an update keeps its focus.
	Key string
	// Why is the reason that it needs a person, or that it expired.
	Why explain.Line
	// Cancel is set if a cancel is coming, and Next otherwise.
	Cancel    *moment
	Imminent  bool
	Next      explain.Line
	AgentDown bool
	// Selectable and Renewable say which controls it has.
	Selectable, Renewable bool
}

// FirstLabels returns the labels that fit in the row, and then a count of the rest.
func (r row) FirstLabels() []string {
	labels := explain.Labels(r.Task)
	if more := len(labels) - maxRowLabels; more > 1 {
		return append(labels[:maxRowLabels], fmt.Sprintf("and %d more", more))
	}
	return labels
}

// rows returns the rows of the named list.
func (r *request) rows(list string, tasks []api.Task, agents agentList) []row {
	rows := make([]row, len(tasks))
	for i, t := range tasks {
		rows[i] = row{Task: t, Key: list + "-" + t.ID, Next: explain.Next(t, r.now), Renewable: t.Phase == api.PhaseWatching}
		row, agent := &rows[i], agents.named(t.Agent)
		row.Next.Text = strings.Replace(row.Next.Text, string(api.PhaseCanceling), "being cancelled", 1)
		row.AgentDown = explain.IsOpen(t) && agent.Down != nil
		switch {
		case t.Attention != "":
			row.Why = explain.Line{Tone: explain.Warning, Text: explain.Attention(t)}
		case t.Outcome == api.OutcomeExpired:
			row.Why = explain.Line{Text: t.Reason}
		}
		switch {
		case t.Phase != api.PhaseWatching, t.CancelAt.IsZero(), t.Held && agent.Paused:
		case agent.Paused:
			row.Next = explain.Line{Tone: explain.Warning, Text: "paused; its cancel is due " + r.moment(t.CancelAt).Relative()}
		default:
			row.Cancel, row.Imminent = new(r.moment(t.CancelAt)), t.CancelAt.Sub(r.now) < imminent
		}
	}
	return rows
}

// leftOut says what a truncated summary of open tasks leaves out.
type leftOut struct {
	Read int
	// Until is the time before which no unread task is cancelled. It is nil if that has passed.
	Until *moment
}

// leftOutOf returns nil if the summary is complete.
func (r *request) leftOutOf(s api.Summary) *leftOut {
	if !s.Truncated {
		return nil
	}
	out := &leftOut{Read: s.Read}
	if s.CompleteUntil.After(r.now) {
		out.Until = new(r.moment(s.CompleteUntil))
	}
	return out
}
