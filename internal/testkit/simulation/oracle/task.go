package oracle

import (
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Task is a task under one of the ids that useby can know it by.
type Task struct {
	*Life
	Name, Agent string
	// twin is the same task under its other id, with or without its tenant. mark
	// tells the two apart in what they share.
	twin *Task
	mark int

	// heard is when the latest event was sent that useby has taken responsibility for.
	heard time.Time
	// upgrades counts the times that its record was found as an earlier release left it.
	upgrades int
	// watch is useby's latest record of the task, if it has had one.
	watch *watch
}

// Life is the truth about a task at its agent.
type Life struct {
	// Healthy says that its agent never misbehaves.
	Healthy bool
	// Noisy says that useby sees a change at every read, whatever the task does.
	Noisy bool
	// Denials counts the times that the agent said it has no such task, and Cancels
	// the CancelTask calls that reached it.
	Denials, Cancels int
	// Moves counts the changes that were the task's own doing.
	Moves int

	history []moment
	// killer is the attempt whose CancelTask ended the task, if one did.
	killer *attempt
}

// NewTwin returns the same task under its other id.
func (t *Task) NewTwin() *Task {
	t.twin = &Task{Life: t.Life, Name: t.Name + "'s twin", Agent: t.Agent, twin: t, mark: 1}
	return t.twin
}

// Upgraded says that the task's record has lost what only this release stores.
func (t *Task) Upgraded() { t.upgrades++ }

// Face is all that an agent shows of a task. Each number stands for some content,
// and Status is always zero at an agent whose statuses have no timestamp or message.
type Face struct {
	State                      api.State
	Status, History, Artifacts int
}

type moment struct {
	Face
	from time.Time
	// seen says, for each twin, that useby saved a look that showed this.
	seen [2]bool
}

// Become changes the task, or begins it.
func (t *Task) Become(f Face) { t.history = append(t.history, moment{Face: f, from: time.Now()}) }

// Next returns the face that the task would have with a new status in the given state.
func (t *Task) Next(state api.State) Face {
	f := Face{State: state, Status: len(t.history) + 1}
	if len(t.history) > 0 {
		last := t.history[len(t.history)-1]
		f.History, f.Artifacts = last.History, last.Artifacts
	}
	return f
}

// Face returns the task as it is now, and since when it has been so.
func (t *Task) Face() (Face, time.Time) {
	last := t.history[len(t.history)-1]
	return last.Face, last.from
}

// Running reports whether the task has yet to end.
func (t *Task) Running() bool { return !t.history[len(t.history)-1].State.Terminal() }

// Reading is a task as its agent read it for one reply.
type Reading struct {
	index int
	at    time.Time
}

// Read notes the task as it is now.
func (t *Task) Read() *Reading { return &Reading{index: len(t.history) - 1, at: time.Now()} }

// clock returns the most that a clock other than ttl could fairly show at a reading,
// and whether it runs at all in that state. heard is the latest event that counts. Each
// stay in working may be overcharged by slack, as useby dates a look by its reply.
func (t *Task) clock(name policy.Clock, r *Reading, heard time.Time, slack time.Duration) (shows time.Duration, runs bool) {
	state := t.history[r.index].State
	switch name {
	case policy.Submitted:
		return r.at.Sub(t.history[0].from), state == api.StateSubmitted
	case policy.Working:
		return t.worked(r, slack), state == api.StateWorking
	case policy.Idle:
		return min(t.unchanged(r), time.Since(heard)), state == api.StateWorking
	}
	return t.unchanged(r), string(state) == string(name)
}

// unchanged returns how long the task had shown no sign of life. What it did between
// two looks and left no trace of cannot be held against useby.
func (t *Task) unchanged(r *Reading) time.Duration {
	since := r.at
	for i := r.index; i >= 0 && !t.Noisy; i-- {
		if m := t.history[i]; m.Face == t.history[r.index].Face {
			since = m.from
		} else if m.seen[t.mark] {
			break
		}
	}
	return r.at.Sub(since)
}

// worked sums the time in working, and any wait that fell between two looks.
func (t *Task) worked(r *Reading, slack time.Duration) (total time.Duration) {
	until, wasWorking := r.at, false
	for i := r.index; i >= 0; i-- {
		m := t.history[i]
		working := m.State == api.StateWorking
		if working || !m.seen[t.mark] && m.State != api.StateSubmitted {
			total += until.Sub(m.from)
		}
		if working && !wasWorking {
			total += slack
		}
		until, wasWorking = m.from, working
	}
	return total
}

// longestSilence returns the longest that the task has gone without visible progress.
func (t *Task) longestSilence() (longest time.Duration) {
	until := time.Now()
	for i := len(t.history) - 1; i >= 0; i-- {
		longest = max(longest, t.unchanged(&Reading{index: i, at: until}))
		until = t.history[i].from
	}
	return longest
}
