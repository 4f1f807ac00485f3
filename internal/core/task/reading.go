package task

import (
	"slices"

	"github.com/useby/useby/shared/policy"
)

// Reading is one clock at one moment. A closed task stores its last readings, because
// closing drops the policy and the times that they come from.
type Reading struct {
	Clock policy.Clock `json:"n"`
	Limit Duration     `json:"l,omitzero"`
	Used  Duration     `json:"u,omitzero"`
	Steps []Step       `json:"t"`
	// Done counts the steps that the clock has taken or passed over.
	Done    int  `json:"d,omitempty"`
	Stopped bool `json:"stopped,omitempty"`
	// Running says that Used is growing, as it does even on a clock that has no step left.
	Running bool `json:"-"`
	// Due holds the time of each step that will be taken if nothing changes, by its index.
	Due map[int]Time `json:"-"`
}

// Readings returns every clock as it is now, or as it was when the task ended, and that time.
func (r *Record) Readings(now Time) (readings []Reading, at Time) {
	if !r.Open() {
		return r.End.Clocks, r.End.At
	}
	for i := range r.Policy.Clocks {
		c := &r.Policy.Clocks[i]
		reading := r.read(c, now)
		reading.Due = map[int]Time{}
		r.walkLadder(c, func(step int, at Time) { reading.Due[step] = at })
		readings = append(readings, reading)
	}
	return readings, now
}

// read returns a clock's reading, without the times of its steps. A cancel that is under way
// or held is not done, since it can still be withdrawn.
func (r *Record) read(c *Clock, now Time) Reading {
	// A usefulBy that is before createdAt gives a negative limit.
	reading := Reading{Clock: c.Name, Limit: max(c.Limit, 0), Used: r.TimeIn.keptBy(c.Name), Steps: c.Then, Done: c.StepIndex, Stopped: c.Stopped}
	if start, running := r.startOf(c.Name); running {
		// The start can be ahead of now: LastEventBy is set ahead, and processes' clocks differ.
		reading.Used, reading.Running = max(now.Sub(start), reading.Used), true
	}
	if c.Stopped {
		reading.Done = len(c.Then)
	}
	if last := len(c.Then) - 1; r.Policy.Durable && c.Then[last].Action == policy.Cancel {
		// takeStep escalates instead.
		reading.Steps = append(slices.Clone(c.Then[:last]), Step{Action: policy.Escalate})
	}
	return reading
}

// keptBy returns what a clock reads while it is not running.
func (s StateTimes) keptBy(name policy.Clock) Duration {
	switch name {
	case policy.Submitted:
		return s.Submitted
	case policy.Working:
		return s.Working
	}
	return 0
}

// finalReadings returns the readings at the task's end, which can be long before the look that closes it.
func (r *Record) finalReadings(closed Event, ended Time) []Reading {
	// The record may already have its terminal state, in which no clock was ever running.
	before := *r
	before.LastObserved.State = closed.Previous
	var readings []Reading
	for i := range r.Policy.Clocks {
		reading := before.read(&r.Policy.Clocks[i], ended)
		reading.Running = false
		// A cancel can land late, after a reapply has taken it off the ladder.
		if reading.Clock == closed.Clock && reading.Steps[len(reading.Steps)-1].Action == policy.Cancel {
			reading.Done = len(reading.Steps)
		}
		readings = append(readings, reading)
	}
	return readings
}
