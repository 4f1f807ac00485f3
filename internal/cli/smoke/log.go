package smoke

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/humanize"
)

// maxClockSkew is how far this machine's clock may be ahead of useby's.
const maxClockSkew = time.Hour

// logWatch reads only new outcome files, so the size of the log does not matter.
type logWatch struct {
	source logscan.Source
	from   string
	seen   map[string]bool
	// err is why the log cannot be watched.
	err error
}

func (r *run) watchLog(ctx context.Context) *logWatch {
	w := &logWatch{from: eventlog.Outcomes + "/dt=" + time.Now().Add(-maxClockSkew).UTC().Format(time.DateOnly), seen: map[string]bool{}}
	if w.source, w.err = r.Log(ctx); w.err == nil {
		_, w.err = w.newFiles(ctx)
	}
	return w
}

func (w *logWatch) newFiles(ctx context.Context) (keys []string, _ error) {
	all, err := w.source.List(ctx, eventlog.Outcomes, w.from, eventlog.Outcomes+"0") // "0" follows "/".
	for _, key := range all {
		if !w.seen[key] && strings.HasSuffix(key, eventlog.Suffix) {
			w.seen[key], keys = true, append(keys, key)
		}
	}
	return keys, err
}

// find reports whether a new file contains the task's outcome.
func (w *logWatch) find(ctx context.Context, id string) (bool, error) {
	keys, err := w.newFiles(ctx)
	for _, key := range keys {
		file, err := w.source.Open(ctx, key)
		if err != nil {
			return false, err
		}
		// A row in an unreadable file counts as missing, because nobody could read it.
		rows, _ := eventlog.ReadRows[eventlog.Outcome](file)
		file.Close()
		if slices.ContainsFunc(rows, func(row eventlog.Outcome) bool { return row.ID == id }) {
			return true, nil
		}
	}
	return false, err
}

func (r *run) awaitRow(ctx context.Context, w *logWatch) Check {
	began, found, err := time.Now(), false, w.err
	if err == nil {
		found, err = r.await(ctx, "the task's row in the log", func() (bool, error) { return w.find(ctx, r.report.ID) })
	}
	switch {
	case err != nil:
		return failed(Log, "the log could not be read: "+err.Error(),
			"give --from the data folder, or s3:// and the stack's LogBucket, where you need s3:ListBucket and s3:GetObject")
	case !found:
		return failed(Log, "the task's outcome did not reach the log within "+humanize.Span(r.Timeout),
			"check that this is that deployment's log; if so, read the recorder's log, check that its stream mapping is enabled, and see useby replay")
	}
	return passed(Log, "its outcome reached the log within %s", humanize.Span(time.Since(began)))
}
