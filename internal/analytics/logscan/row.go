package logscan

import (
	"bytes"
	"fmt"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/useby/useby/internal/core/eventlog"
)

const notARow = "not a row of this log"

// decode parses a line into row, whose strings then point into the line. It returns
// why the line is unusable, or "".
func decode[Row eventlog.Outcome | eventlog.Event](line []byte, fast *fastDecoder, row *Row, subject *eventlog.Subject) (reason string) {
	var (
		rest []byte
		err  error
	)
	if !fast.read(line) {
		*row = *new(Row)
		rest, err = json.Parse(line, row, json.ZeroCopy|json.DontMatchCaseInsensitiveStructFields)
	}
	switch {
	case subject.V > eventlog.Format:
		return fmt.Sprintf("in format %d, which needs a newer useby", subject.V)
	case err != nil, len(bytes.TrimSpace(rest)) > 0, subject.EventID == "":
		return notARow
	}
	return ""
}

func (r *reader) readOutcome(line []byte) (reason string) {
	row := &r.outcome
	if reason := decode(line, r.outcomes, row, &row.Subject); reason != "" {
		return reason
	}
	if row.Outcome == "" || row.DurationMs < 0 {
		return notARow
	}
	return r.deliver(row.ClosedAt, row.CreatedAt, func(t Times) { r.sink.Outcome(row, t) })
}

func (r *reader) readEvent(line []byte) (reason string) {
	row := &r.event
	if reason := decode(line, r.events, row, &row.Subject); reason != "" {
		return reason
	}
	if row.Type == "" || row.StayedMs != nil && *row.StayedMs < 0 {
		return notARow
	}
	return r.deliver(row.At, row.CreatedAt, func(t Times) { r.sink.Event(row, t) })
}

// deliver passes a row on if it is in the window.
func (s *scan) deliver(atText, createdText string, pass func(Times)) (reason string) {
	at, err := time.Parse(time.RFC3339, atText)
	created := at
	if err == nil && createdText != "" && createdText != atText {
		created, err = time.Parse(time.RFC3339, createdText)
	}
	if err != nil {
		return notARow
	}
	if !s.window.contains(at) {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if at.After(s.coverage.Horizon) {
		s.coverage.Horizon = at.UTC()
	}
	if s.window.Since.IsZero() || !created.Before(s.window.Since) {
		pass(Times{Created: created.UnixMilli(), At: at.UnixMilli()})
	}
	return ""
}
