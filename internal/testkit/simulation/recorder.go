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
	"github.com/useby/useby/shared/policy"
)

// maybeRecord gives the recorder the stream's next batch. A stream never drops a record: after
// any failure, it delivers again from the checkpoint.
func (s *simulator) maybeRecord() {
	batch := s.table.Stream()[s.recorded:]
	if s.recording || len(batch) == 0 || s.inject(batchLost, "stream") || s.inject(batchLate, "stream") {
		return
	}
	if len(s.oracle.OpenTasks()) > 0 {
		if !s.chance(.3) {
			return
		}
		batch = batch[:1+s.IntN(len(batch))]
	}
	s.recording = true
	s.recorder.invoke(invocationTimeout, func(ctx context.Context, j *job) (err error) {
		j.tracef(j.label, "gets records %d to %d of the stream", s.recorded+1, s.recorded+len(batch))
		changes := make([]store.Change, len(batch))
		for i, image := range batch {
			if changes[i], err = image.Change(); err != nil {
				return err
			}
		}
		return eventlog.Write(ctx, s.bucket, changes)
	}, func(j *job, err error) {
		if s.recording = false; err != nil {
			s.tracef(j.label, "fails: %v", err)
		} else if !s.inject(batchDuplicated, "stream") {
			s.recorded += len(batch)
		}
	})
}

// fakeBucket is S3. It is an eventlog.Bucket with faults, and a logscan.Source without.
type fakeBucket map[string][]byte

func (b fakeBucket) Put(ctx context.Context, key string, data []byte) error {
	j := takeTurn(ctx, key)
	return j.write(ctx, func() error {
		j.tracef(j.label, "puts %s", key)
		b[key] = data
		return nil
	})
}

func (b fakeBucket) List(_ context.Context, folder, _, _ string) ([]string, error) {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b)), func(key string) bool { return !strings.HasPrefix(key, folder+"/") }), nil
}

func (b fakeBucket) Open(_ context.Context, key string) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(b[key])), nil
}

func (fakeBucket) Readers() int { return 1 }

// rowCollector is a logscan.Sink that keeps what the oracle needs.
type rowCollector struct {
	*simulator
	events, outcomes []oracle.Row
}

func (r *rowCollector) Event(e *eventlog.Event, _ logscan.Times) {
	r.events = append(r.events, oracle.Row{EventID: strings.Clone(e.EventID), Text: strings.Clone(string(e.Type))})
	r.count("event " + string(e.Type))
	if e.Type == api.EventRenewed && e.Clock != "" {
		r.count("a clock renews")
	}
	r.countIf(e.Clock == policy.Orphaned, orphanEvent+string(e.Type))
}

func (r *rowCollector) Outcome(o *eventlog.Outcome, _ logscan.Times) {
	r.outcomes = append(r.outcomes, oracle.Row{EventID: strings.Clone(o.EventID), Text: strings.Clone(string(o.Outcome))})
	r.count("outcome " + string(o.Outcome))
	if o.Outcome == api.OutcomeExpired {
		r.count("expired by " + string(o.Clock))
	}
}

// checkLogs ends a run. It reads the logs as useby's reports do, and gives the oracle
// everything that was stored or logged.
func (s *simulator) checkLogs(ctx context.Context) error {
	if open := s.oracle.OpenTasks(); len(open) > 0 {
		s.oracle.Reportf(oracle.OneOutcome, "%v had no outcome after %s", open, time.Since(start))
		return nil
	}
	if s.table.AnyDue() {
		s.oracle.Reportf(oracle.OrphansFollow, "a closed task was still telling its children after %s", time.Since(start))
	}
	read, noProgress := &rowCollector{simulator: s}, func(int, int) {}
	if _, err := logscan.Scan(ctx, s.bucket, logscan.Window{}, read, noProgress); err != nil {
		return fmt.Errorf("reading the logs: %w", err)
	}
	counts, err := stats.Read(ctx, s.bucket, stats.Selection{}, noProgress)
	if err != nil {
		return fmt.Errorf("counting the logs: %w", err)
	}
	closed := 0
	for _, group := range counts.Groups {
		closed += group.Outcomes.Closed()
	}
	if len(read.outcomes) > closed {
		s.count("an outcome is logged twice")
	}
	s.oracle.CheckLogs(read.events, read.outcomes, closed)

	s.oracle.CheckNoSecrets("a process's log", string(s.logged))
	for _, image := range s.table.Stream() {
		s.oracle.CheckNoSecrets("the table", string(image.Data))
	}
	return nil
}
