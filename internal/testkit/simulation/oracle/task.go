package oracle

import (
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Task is a task under one of the ids that useby can know it by.
type Task struct {
	*Actual
	Name, Agent string
	// duplicate is the same task under its other id, with or without its tenant. slot is this id's
	// index in version.seen.
	duplicate *Task
	slot      int

	// lastEvent is when the latest event was sent that useby has stored or acknowledged.
	lastEvent time.Time
	// upgrades counts how often its record was reset to the first release's form.
	upgrades int
	// record is useby's latest record of the task, if it has had one.
	record *record
	// stops holds each time that one of its records was closed as stopped.
	stops []stop
	// children counts the records that have named it as their parent.
	children int
}

// Actual is what really happened to a task at its agent.
type Actual struct {
	// Healthy says that its agent never misbehaves.
	Healthy bool
	// Noisy says that useby sees a change at every read, whatever the task does.
	Noisy bool
	// NotFounds counts the agent's replies that it has no such task. Cancels counts the CancelTask
	// calls that reached it.
	NotFounds, Cancels int
	// OwnChanges counts the changes that no cancel caused.
	OwnChanges int

	history []version
	// endedBy is the attempt whose CancelTask ended the task, if one did.
	endedBy *attempt
}

// NewDuplicate returns the same task under its other id.
func (t *Task) NewDuplicate() *Task {
	t.duplicate = &Task{Actual: t.Actual, Name: t.Name + "'s duplicate", Agent: t.Agent, duplicate: t, slot: 1}
	return t.duplicate
}

// Upgraded records that the task's record has lost the fields that the first release did not store.
func (t *Task) Upgraded() { t.upgrades++ }

// Snapshot is all that an agent shows of a task. Each number stands for some content. Status
// is always zero at an agent whose statuses have no timestamp or message.
type Snapshot struct {
	State                      api.State
	Status, History, Artifacts int
}

// version is a snapshot, and the time from which the task had it.
type version struct {
	Snapshot
	from time.Time
	// seen says, for each of the task's ids, that useby saved a look at this version.
	seen [2]bool
}

// Set changes the task, or creates it.
func (t *Task) Set(snap Snapshot) {
	t.history = append(t.history, version{Snapshot: snap, from: time.Now()})
}

// Next returns the snapshot that the task would have with a new status in the given state.
func (t *Task) Next(state api.State) Snapshot {
	snap := Snapshot{State: state, Status: len(t.history) + 1}
	if len(t.history) > 0 {
		last := t.history[len(t.history)-1]
		snap.History, snap.Artifacts = last.History, last.Artifacts
	}
	return snap
}

// Current returns the task as it is now, and when it last changed.
func (t *Task) Current() (Snapshot, time.Time) {
	last := t.history[len(t.history)-1]
	return last.Snapshot, last.from
}

// Created reports whether the task exists yet.
func (t *Task) Created() bool { return len(t.history) > 0 }

// Running reports whether the task has yet to end.
func (t *Task) Running() bool { return !t.history[len(t.history)-1].State.Terminal() }

// Reading is the version of a task that its agent put in one reply.
type Reading struct {
	index int
	at    time.Time
}

// Read returns a reading of the task as it is now.
func (t *Task) Read() *Reading { return &Reading{index: len(t.history) - 1, at: time.Now()} }

// clock returns the highest value that a clock other than ttl and orphaned may show at a reading, and
// whether it runs in that state. lastEvent is the latest event that counts. Each period in
// working may be counted too long by slack, because useby dates a look by its reply.
func (t *Task) clock(name policy.Clock, r *Reading, lastEvent time.Time, slack time.Duration) (shows time.Duration, runs bool) {
	state := t.history[r.index].State
	switch name {
	case policy.Submitted:
		return r.at.Sub(t.history[0].from), state == api.StateSubmitted
	case policy.Working:
		return t.workingTime(r, slack), state == api.StateWorking
	case policy.Idle:
		return min(t.unchanged(r), time.Since(lastEvent)), state == api.StateWorking
	}
	return t.unchanged(r), string(state) == string(name)
}

// unchanged returns how long the task had shown no progress. A change that was undone between
// two looks does not count, because useby could not see it.
func (t *Task) unchanged(r *Reading) time.Duration {
	since := r.at
	for i := r.index; i >= 0 && !t.Noisy; i-- {
		if v := t.history[i]; v.Snapshot == t.history[r.index].Snapshot {
			since = v.from
		} else if v.seen[t.slot] {
			break
		}
	}
	return r.at.Sub(since)
}

// workingTime sums the time in working, and any wait that no look saw.
func (t *Task) workingTime(r *Reading, slack time.Duration) (total time.Duration) {
	until, wasWorking := r.at, false
	for i := r.index; i >= 0; i-- {
		v := t.history[i]
		working := v.State == api.StateWorking
		if working || !v.seen[t.slot] && v.State != api.StateSubmitted {
			total += until.Sub(v.from)
		}
		if working && !wasWorking {
			total += slack
		}
		until, wasWorking = v.from, working
	}
	return total
}

// longestUnchanged returns the longest that the task has gone without visible progress.
func (t *Task) longestUnchanged() (longest time.Duration) {
	until := time.Now()
	for i := len(t.history) - 1; i >= 0; i-- {
		longest = max(longest, t.unchanged(&Reading{index: i, at: until}))
		until = t.history[i].from
	}
	return longest
}
