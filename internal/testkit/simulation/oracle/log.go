package oracle

import (
	"strings"

	"github.com/useby/useby/shared/api"
)

// Row is a row of either log. Text is the event's type, or the outcome.
type Row struct{ EventID, Text string }

// CheckLogs compares the logs with what was stored, once nothing more will be written. counted
// is how many closed tasks package stats found in them.
func (o *Oracle) CheckLogs(events, outcomes []Row, counted int) {
	logged, ended := o.deduplicate(events), map[string][]string{}
	for id, outcome := range o.deduplicate(outcomes) {
		ended[nonceOf(id)] = append(ended[nonceOf(id)], outcome)
	}
	wanted := 0
	for _, rec := range o.records {
		outcome, types := rec.wantLogged()
		if got := ended[rec.nonce]; len(got) != 1 || got[0] != string(outcome) {
			o.Reportf(OneOutcome, "%s has %d outcomes in the log, and should have only %q", rec.task.Name, len(got), outcome)
		}
		for i, want := range types {
			if got := logged[rec.eventID(i+1)]; got == "" || got != string(want) {
				o.Reportf(EventsLogged, "event %d of %s is %q, and the log has %q", i+1, rec.task.Name, want, got)
			}
		}
		wanted += len(types)
	}
	if len(logged) > wanted {
		o.Reportf(EventsLogged, "the log has %d events, and only %d happened", len(logged), wanted)
	}
	if counted != len(o.records) {
		o.Reportf(EventsLogged, "the reader counted %d closed tasks, and there are %d", counted, len(o.records))
	}
}

// wantLogged returns the outcome and the events that the logs should hold for a record.
func (rec *record) wantLogged() (api.Outcome, []api.EventType) {
	types := make([]api.EventType, len(rec.events))
	for i := range types {
		types[i] = rec.events[rec.eventID(i+1)].Type
	}
	if rec.removed && rec.view.Outcome == "" {
		return api.OutcomePurged, append(types, api.EventEscalated, api.EventClosed)
	}
	return rec.view.Outcome, types
}

// deduplicate returns each row's text by its id. Rows that share an id must agree.
func (o *Oracle) deduplicate(rows []Row) map[string]string {
	texts := map[string]string{}
	for _, row := range rows {
		if text, again := texts[row.EventID]; again && text != row.Text {
			o.Reportf(EventsLogged, "the log has both %q and %q as event %s", text, row.Text, row.EventID)
		}
		texts[row.EventID] = row.Text
	}
	return texts
}

// AddSecret adds a text that must never be stored or logged.
func (o *Oracle) AddSecret(text string) { o.secrets = append(o.secrets, text) }

// CheckNoSecrets looks for secrets in something that useby stored or logged.
func (o *Oracle) CheckNoSecrets(where, text string) {
	for _, secret := range o.secrets {
		if strings.Contains(text, secret) {
			o.Reportf(SecretsKept, "a push token is in %s", where)
		}
	}
}
