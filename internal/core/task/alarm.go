package task

const (
	// AlarmReach is the furthest ahead that an alarm can be set: SQS's longest delay.
	AlarmReach = 15 * Minute
	// lookAhead covers the wait for the next scheduled sweep, which can be two minutes.
	lookAhead = 3 * Minute
	// AlarmGrace is how late an alarm may be before the scheduled sweep steps in.
	AlarmGrace = 2 * Second
	// routineSlack is how much later still the alarm of a routine look may be.
	routineSlack = Minute
	// SweepReach is the furthest ahead that an armed task's SweepAt can be.
	SweepReach = AlarmReach + AlarmGrace + routineSlack
)

// Armed reports whether an alarm was set for the present due time.
func (r *Record) Armed() bool { return r.Due != 0 && r.Alarm == r.Due }

// SweepAt returns when the scheduled sweep should pick up an open task: in time
// to set its alarm, or once that alarm is overdue. Stores index this and not the
// due time, so that a sweep reads only tasks that it has something to do for.
func (r *Record) SweepAt() Time {
	if !r.Armed() {
		return r.Due.Add(-lookAhead)
	}
	at := r.Due
	if _, deadline := r.nextStep(); deadline > at && r.Cancel.Began == 0 {
		// Moving an index entry costs twice what the write itself does, so routine
		// looks that are close together share one, though never past a deadline.
		slack := max(min(routineSlack, r.blindLimit()), 1)
		at = min(at.Add(slack-max(at.Sub(r.RegisteredAt), 0)%slack), deadline)
	}
	return at.Add(AlarmGrace)
}

// Urgent reports whether the task is due for a step or a cancel, and not just a
// routine look. A look just before a deadline is urgent too, since the deadline's own
// alarm is set only after it.
func (r *Record) Urgent() bool {
	_, at := r.nextStep()
	return at <= r.Due.Add(AlarmGrace) && !r.Cancel.Held || r.Cancel.Began != 0
}
