package oracle

import (
	"strings"

	"github.com/useby/useby/shared/api"
)

// Row is a row of either log. Text is the event's type, or the outcome.
type Row struct{ EventID, Text string }

// JudgeLogs compares the logs, once nothing more will be written, with what was
// stored. counted is how many closed tasks the logs' own reader found in them.
func (o *Oracle) JudgeLogs(events, outcomes []Row, counted int) {
	logged, ended := o.once(events), map[string][]string{}
	for id, outcome := range o.once(outcomes) {
		ended[nonceOf(id)] = append(ended[nonceOf(id)], outcome)
	}
	wanted := 0
	for _, w := range o.watches {
		outcome, types := w.owed()
		if got := ended[w.nonce]; len(got) != 1 || got[0] != string(outcome) {
			o.Broken(OneOutcome, "%s has %d outcomes in the log, and should have only %q", w.task.Name, len(got), outcome)
		}
		for i, want := range types {
			if got := logged[w.eventID(i+1)]; got == "" || got != string(want) {
				o.Broken(EventsLogged, "event %d of %s is %q, and the log has %q", i+1, w.task.Name, want, got)
			}
		}
		wanted += len(types)
	}
	if len(logged) > wanted {
		o.Broken(EventsLogged, "the log has %d events, and only %d happened", len(logged), wanted)
	}
	if counted != len(o.watches) {
		o.Broken(EventsLogged, "the reader counted %d closed tasks, and there are %d", counted, len(o.watches))
	}
}

// owed returns the outcome and the events that the logs should hold for a record.
func (w *watch) owed() (api.Outcome, []api.EventType) {
	types := make([]api.EventType, len(w.events))
	for i := range types {
		types[i] = w.events[w.eventID(i+1)].Type
	}
	if w.removed && w.view.Outcome == "" {
		return api.OutcomePurged, append(types, api.EventEscalated, api.EventClosed)
	}
	return w.view.Outcome, types
}

// once returns each row's text by its id. Rows that share an id must agree.
func (o *Oracle) once(rows []Row) map[string]string {
	texts := map[string]string{}
	for _, row := range rows {
		if text, again := texts[row.EventID]; again && text != row.Text {
			o.Broken(EventsLogged, "the log has both %q and %q as event %s", text, row.Text, row.EventID)
		}
		texts[row.EventID] = row.Text
	}
	return texts
}

// Secret says that a text must never be stored or logged.
func (o *Oracle) Secret(text string) { o.secrets = append(o.secrets, text) }

// JudgeKept looks for secrets in something that useby stored or logged.
func (o *Oracle) JudgeKept(where, text string) {
	for _, secret := range o.secrets {
		if strings.Contains(text, secret) {
			o.Broken(SecretsKept, "a push token is in %s", where)
		}
	}
}
