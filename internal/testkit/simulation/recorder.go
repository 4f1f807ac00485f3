package simulation

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
	"github.com/useby/useby/shared/api"
)

// mayRecord gives the recorder the stream's next batch. A stream never drops a
// record: whatever goes wrong, it comes again from the checkpoint.
func (w *world) mayRecord() {
	batch := w.table.Stream()[w.recorded:]
	if w.recording || len(batch) == 0 || w.strikes(batchLost, "stream") || w.strikes(batchLate, "stream") {
		return
	}
	if len(w.oracle.Watching()) > 0 {
		if !w.chance(.3) {
			return
		}
		batch = batch[:1+w.IntN(len(batch))]
	}
	w.recording = true
	w.recorder.invoke(invocation, func(ctx context.Context, j *job) (err error) {
		j.say(j.who, "gets records %d to %d of the stream", w.recorded+1, w.recorded+len(batch))
		changes := make([]store.Change, len(batch))
		for i, image := range batch {
			if changes[i], err = image.Change(); err != nil {
				return err
			}
		}
		return eventlog.Write(ctx, w.bucket, changes)
	}, func(j *job, err error) {
		if w.recording = false; err != nil {
			w.say(j.who, "fails: %v", err)
		} else if !w.strikes(batchDoubled, "stream") {
			w.recorded += len(batch)
		}
	})
}

// bucket is S3: a logbook.Bucket with faults, and a logscan.Source without.
type bucket map[string][]byte

func (b bucket) Put(ctx context.Context, key string, data []byte) error {
	j := enter(ctx, key)
	return j.write(ctx, func() error {
		j.say(j.who, "puts %s", key)
		b[key] = data
		return nil
	})
}

func (b bucket) List(_ context.Context, folder, _, _ string) ([]string, error) {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b)), func(key string) bool { return !strings.HasPrefix(key, folder+"/") }), nil
}

func (b bucket) Open(_ context.Context, key string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(b[key])), nil
}

func (bucket) Readers() int { return 1 }

// rows is a logscan.Sink that keeps what the oracle needs.
type rows struct {
	*world
	events, outcomes []oracle.Row
}

func (r *rows) Event(e *eventlog.Event, _ logscan.Times) {
	r.events = append(r.events, oracle.Row{EventID: strings.Clone(e.EventID), Text: strings.Clone(string(e.Type))})
	r.reach("event " + string(e.Type))
	if e.Type == api.EventRenewed && e.Clock != "" {
		r.reach("a clock renews")
	}
}

func (r *rows) Outcome(o *eventlog.Outcome, _ logscan.Times) {
	r.outcomes = append(r.outcomes, oracle.Row{EventID: strings.Clone(o.EventID), Text: strings.Clone(string(o.Outcome))})
	r.reach("outcome " + string(o.Outcome))
	if o.Outcome == api.OutcomeExpired {
		r.reach("expired by " + string(o.Clock))
	}
}

// judgeLogs ends a run: it reads the logs as useby's reports do, and shows the
// oracle everything that was kept.
func (w *world) judgeLogs(ctx context.Context) error {
	if open := w.oracle.Watching(); len(open) > 0 {
		w.oracle.Broken(oracle.OneOutcome, "%v had no outcome after %s", open, time.Since(start))
		return nil
	}
	read, quiet := &rows{world: w}, func(int, int) {}
	if _, err := logscan.Scan(ctx, w.bucket, logscan.Window{}, read, quiet); err != nil {
		return fmt.Errorf("reading the logs: %w", err)
	}
	counts, err := stats.Read(ctx, w.bucket, logscan.Window{}, quiet)
	if err != nil {
		return fmt.Errorf("counting the logs: %w", err)
	}
	closed := 0
	for _, group := range counts.Groups {
		closed += group.Outcomes.Closed()
	}
	if len(read.outcomes) > closed {
		w.reach("an outcome is logged twice")
	}
	w.oracle.JudgeLogs(read.events, read.outcomes, closed)

	w.oracle.JudgeKept("a process's log", string(w.logged))
	for _, image := range w.table.Stream() {
		w.oracle.JudgeKept("the table", string(image.Data))
	}
	return nil
}
