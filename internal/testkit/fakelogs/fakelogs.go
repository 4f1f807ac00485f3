// Package fakelogs runs scripted tasks through the real rules and the real log writer, without
// waiting. It gives tests and benchmarks logs whose true figures are known.
package fakelogs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/internal/testkit/tasktest"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Start is the time that scripts count from.
var Start = time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC)

// Forever is longer than any script runs.
const Forever = 1000 * 24 * time.Hour

// Period is a period that a task spends in one state.
type Period struct {
	State api.State
	For   time.Duration
}

// Works returns the periods of a task that only works.
func Works(d time.Duration) []Period { return []Period{{api.StateWorking, d}} }

// Script is what one task and its agent do.
type Script struct {
	Agent, PolicyName string
	Policy            policy.Policy
	ContextID         string
	Labels            map[string]string
	// After is how long after Start the task is created.
	After time.Duration
	// TTL is the registration's ttl, which overrides the policy's.
	TTL     time.Duration
	Periods []Period
	// End is the task's final state; completed by default.
	End api.State
	// Progress is how often a working task shows progress. Zero means never.
	Progress time.Duration
	// Lag is how late every look is.
	Lag time.Duration
	// Undated leaves the timestamp out of the last status, so that useby dates it by the look.
	Undated bool
	Refuses bool
	// Cancelled is the state that a cancel leaves the task in; canceled by default.
	Cancelled api.State
	Adopted   bool
	// FirstRelease logs the outcome as the first release did: a task that failed under a cancel
	// was finished.
	FirstRelease bool
	// Renewal, if set, is the reason with which a caller renews the task for a minute, at once.
	Renewal string
	// Release is the age at which a caller releases the task, if one does.
	Release time.Duration
}

// Generator runs scripts, and collects the changes that they make.
type Generator struct {
	// Until is how long after Start the logs end. Tasks may then still be open.
	Until   time.Duration
	tasks   int
	changes []store.Change
}

// Run registers a task and sweeps it whenever it is due. It panics if the script
// cannot be registered.
func (s *Generator) Run(script Script) {
	s.tasks++
	created := Start.Add(script.After)
	r, err := task.New(api.Registration{
		Agent: script.Agent, Policy: script.PolicyName, TaskID: fmt.Sprintf("task-%d", s.tasks),
		ContextID: script.ContextID, TTL: policy.Duration(script.TTL), Labels: script.Labels,
	}, script.Policy, "orchestrator", "n"+strconv.Itoa(s.tasks), created)
	if err != nil {
		panic(err)
	}
	r.Adopted = script.Adopted
	if script.Renewal != "" {
		if err := r.Renew(task.Request{Caller: "orchestrator", Reason: script.Renewal, At: r.CreatedAt}, task.Minute); err != nil {
			panic(err)
		}
	}

	logged := s.log(r, 0)
	for end := task.At(Start.Add(cmp.Or(s.Until, Forever))); r.Open() && r.Due.Add(task.DurationOf(script.Lag)) < end; {
		if script.sweep(r); script.FirstRelease && !r.Open() {
			asFirstRelease(r)
		}
		logged = s.log(r, logged)
	}
}

func asFirstRelease(r *task.Record) {
	if r.End.Sent = nil; r.State() == api.StateFailed && r.End.Outcome != api.OutcomeFinished {
		closed := &r.Events[len(r.Events)-1]
		closed.Clock, closed.Reason = "", ""
		r.End.Outcome, r.End.Late, r.End.Limit = api.OutcomeFinished, r.UsefulBy != 0, max(r.UsefulBy.Sub(r.CreatedAt), 0)
	}
}

// log records the change that a store's stream would carry, if there are new events, and
// returns how many events have now been logged.
func (s *Generator) log(r *task.Record, logged int) int {
	if added := r.Seq - logged; added > 0 {
		history := taskview.Of(r).History
		s.changes = append(s.changes, store.Change{Record: r.Clone(), Events: history[len(history)-added:]})
		store.MarkSaved(r, r.Version+1)
	}
	return r.Seq
}

func (s Script) sweep(r *task.Record) {
	now := r.Due.Add(task.DurationOf(s.Lag))
	if release := r.CreatedAt.Add(task.DurationOf(s.Release)); s.Release != 0 && release <= now {
		r.Release(task.Request{Caller: "orchestrator", At: release})
		return
	}
	look := task.Look{Began: now, At: now, Snapshot: s.snapshot(r.CreatedAt, now)}
	if tasktest.Sweep(r, look, task.Facts{Lease: task.Minute}) == task.Save {
		return
	}
	reply := look
	if !s.Refuses {
		reply.Snapshot = task.Snapshot{State: cmp.Or(s.Cancelled, api.StateCanceled)}
	}
	r.Settle(task.Attempt{Before: look, Reply: &reply})
}

func (s Script) snapshot(since, now task.Time) task.Snapshot {
	for i, stay := range s.Periods {
		end := since.Add(task.DurationOf(stay.For))
		if now < end {
			snapshot := task.Snapshot{State: stay.State, Digests: task.Digests{task.PartTimestamp: strconv.Itoa(i)}}
			if stay.State == api.StateWorking && s.Progress != 0 {
				snapshot.Digests[task.PartArtifacts] = strconv.Itoa(int(now.Sub(since) / task.DurationOf(s.Progress)))
			}
			return snapshot
		}
		since = end
	}
	if s.Undated {
		since = 0
	}
	return task.Snapshot{State: cmp.Or(s.End, api.StateCompleted), Timestamp: since}
}

// Write logs the changes made since the last call. It does so once for each batch size, so a
// second size duplicates every row, as a recorder's retries can.
func (s *Generator) Write(ctx context.Context, bucket eventlog.Bucket, batchSizes ...int) error {
	for _, size := range batchSizes {
		for batch := range slices.Chunk(s.changes, size) {
			if err := eventlog.Write(ctx, bucket, batch); err != nil {
				return err
			}
		}
	}
	s.changes = nil
	return nil
}

// WriteInWindows logs the changes from before end, which counts from Start, as a recorder that
// writes once in each window would. It keeps the later ones for the next call.
func (s *Generator) WriteInWindows(ctx context.Context, bucket eventlog.Bucket, window, end time.Duration) error {
	batches := map[time.Duration][]store.Change{}
	s.changes = slices.DeleteFunc(s.changes, func(c store.Change) bool {
		at := c.Events[len(c.Events)-1].At.Sub(Start)
		if at < end {
			batches[at/window] = append(batches[at/window], c)
		}
		return at < end
	})
	for _, batch := range batches {
		if err := eventlog.Write(ctx, bucket, batch); err != nil {
			return err
		}
	}
	return nil
}

// Cancelling returns a policy whose one clock cancels at its limit.
func Cancelling(clock policy.Clock, limit time.Duration) policy.Policy {
	return policy.New(map[policy.Clock]policy.Rule{
		clock: {Limit: policy.Duration(limit), Then: []policy.Step{{Action: policy.Cancel}}},
	})
}

// InShadow returns the same policy in shadow mode.
func InShadow(p policy.Policy) policy.Policy {
	p.Shadow = true
	return p
}
