package task

import (
	"hash/fnv"
	"strconv"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	firstGap = 3 * Second
	minGap   = Second / 4
	maxGap   = Hour

	// Whatever is being retried waits twice as long as it has already been
	// failing, within these bounds.
	minRetry = 2 * Second
	maxRetry = 5 * Minute
	// maxHeldGap is how soon a held cancel notices that its agent was resumed.
	maxHeldGap = 45 * Second
	// minProbeRetry is longer than a circuit breaker waits between probes, even after jitter.
	minProbeRetry = 5 * Second
)

// planNextLook sets when the task is next due. fault is that of the call just made, if it failed.
func (r *Record) planNextLook(now Time, fault *Fault) {
	due := min(now.Add(r.gapAfter(now, fault)), r.nextDeadlineAfter(now), r.nextCheckpoint(now))
	if fault == nil && r.Cancel.Began == 0 && r.awaitsConfirmation(now) {
		due = now
	}
	if fault != nil && fault.NotBefore > due {
		due = fault.NotBefore
	}
	r.Due = max(due, now+1)
	if r.LastObserved.At == now {
		r.LastObserved.Gap = r.Due.Sub(now)
	}
}

// AwaitsOnlyCancel reports whether the task is due for a cancel, and can do without its
// look if the cancel would fail. It cannot for long, because it may have finished.
func (r *Record) AwaitsOnlyCancel(now Time) bool {
	if r.Failures.Since != 0 && now.Sub(r.Failures.Since) >= maxRetry {
		return false
	}
	return r.wantsCancel(now)
}

func (r *Record) wantsCancel(now Time) bool {
	return r.Cancel.Began != 0 || !r.Policy.Shadow && r.cancelOverdue(now)
}

// gapAfter adjusts gap while the agent's circuit breaker is open. The breaker then limits
// the calls, and what matters is that some task soon notices the agent's return.
func (r *Record) gapAfter(now Time, fault *Fault) Duration {
	gap := r.gap(now)
	if fault == nil || fault.Breaker == nil {
		return gap
	}
	switch fault.Kind {
	case FaultSkipped:
		if !r.Cancel.Held && r.wantsCancel(now) {
			// Being put off costs the agent nothing, so a cancel need not back off as fast.
			gap = max(min(gap, max(now.Sub(r.Failures.Since)/2, minRetry)), fault.MinGap)
		}
		// Tasks that were due together would otherwise retry together, with long lulls between.
		return max(r.jitter(now, gap, -5), minGap)
	case FaultUnreachable:
		// Only a probe fails like this. Its task probes again, until another takes its place.
		again := min(max(now.Sub(fault.Breaker.Since)/100, minProbeRetry), maxRetry)
		return min(gap, r.jitter(now, again, -1))
	default:
		return gap
	}
}

// gap returns the time to the next look, deadlines aside.
func (r *Record) gap(now Time) Duration {
	if r.Cancel.Began != 0 {
		// A cancel can go unanswered for weeks, so its retries slow down.
		limit := min(max(now.Sub(r.Cancel.Began)/20, maxRetry), maxGap)
		return min(r.backoff(now, r.Cancel.Began, limit), r.notFoundGap())
	}
	gap := min(r.routineGap(now), r.notFoundGap())
	if r.Failures.Since != 0 {
		gap = min(gap, r.backoff(now, r.Failures.Since.Add(-5*Second), maxGap))
	} else if r.lastAttemptUnresolved() {
		gap = min(gap, minRetry)
	}
	if _, at := r.NextDeadline(); at <= now {
		limit := maxRetry
		if r.Cancel.Held {
			limit = maxHeldGap
		}
		gap = min(gap, r.backoff(now, at, limit))
	}
	return max(gap, minGap)
}

func (r *Record) routineGap(now Time) Duration {
	ceiling := r.MaxLookGap()
	age := max(now.Sub(r.RegisteredAt), 0)
	first := r.LastObserved.At == 0 && r.Failures.Since == 0
	if poll := r.Policy.Poll; poll != 0 && (!first || poll <= firstGap) {
		return min(poll, ceiling)
	}
	// Looking again at three times the age makes each gap triple the last, without
	// a counter that an extra look would disturb.
	gap := r.jitter(now, firstGap+2*age, -1)
	if wait := r.CreatedAt.Add(r.Policy.Expect).Sub(now); wait > 0 && r.Policy.Expect != 0 && !first {
		gap = r.jitter(now, wait, +1)
	}
	return min(gap, r.jitter(now, min(ceiling, maxGap), -1))
}

// MaxLookGap returns half the shortest limit that could start to run, or start
// again, between two looks. A longer gap could miss much of that clock's time.
func (r *Record) MaxLookGap() Duration {
	limit := Duration(never)
	for _, c := range r.Policy.Clocks {
		if r.needsLooks(c) {
			limit = min(limit, c.Limit/2)
		}
	}
	return limit
}

// needsLooks reports whether a change in the task could still start or restart a clock.
func (r *Record) needsLooks(c Clock) bool {
	switch c.Name {
	case policy.Submitted:
		return !c.Stopped && (r.State() == api.StateUnknown || r.State() == api.StateSubmitted)
	case policy.Working:
		return !c.Stopped
	}
	return !c.inAnyState()
}

// notFoundGap spaces looks so that minNotFound of them fit into lostAfter.
func (r *Record) notFoundGap() Duration {
	if r.Failures.NotFound == 0 {
		return Duration(never)
	}
	return max(r.Policy.LostAfter/(minNotFound-1), minGap)
}

func (r *Record) backoff(now, since Time, limit Duration) Duration {
	return r.jitter(now, min(max(2*now.Sub(since), minRetry), limit), -1)
}

// jitter moves a gap by up to some tenths of itself, so that tasks registered together
// drift apart. The record's nonce stands in for a random source.
func (r *Record) jitter(now Time, gap, tenths Duration) Duration {
	h := fnv.New32a()
	_, _ = h.Write(strconv.AppendInt([]byte(r.Nonce), int64(now), 10))
	return gap + tenths*gap*Duration(h.Sum32()%1000)/10_000
}

func (r *Record) nextDeadlineAfter(now Time) Time {
	next := never
	for i := range r.Policy.Clocks {
		if at := r.deadline(&r.Policy.Clocks[i]); at > now {
			next = min(next, at)
		}
	}
	return next
}

// nextCheckpoint returns the next time, other than a deadline, at which a look
// can settle something.
func (r *Record) nextCheckpoint(now Time) Time {
	times := []Time{max(r.abandonAt(), r.RenewedUntil), r.EventLookAt, r.noiseDeadline(r.LastObserved.Recent), r.Cancel.Sent.expiry()}
	if r.Failures.NotFound != 0 {
		times = append(times, r.lostAt())
	}
	if c := r.progressClock(); c != nil && c.Refusals > 0 {
		// Whatever changes after this look was not caused by the cancel.
		times = append(times, c.LastAttemptAt.Add(cancelEchoWindow))
	}
	for i := range r.Policy.Clocks {
		// A renew step asks about progress within its grant. Without a look just
		// before that window, older progress would count as recent.
		c := &r.Policy.Clocks[i]
		if at, step := r.deadline(c), c.NextStep(); at != never && step.Action == policy.Renew {
			times = append(times, at.Add(-step.Grant-step.Grant/10))
		}
	}
	next := never
	for _, at := range times {
		if at > now {
			next = min(next, at)
		}
	}
	return next
}

// awaitsConfirmation reports whether a deadline has passed and its step lacks only
// a look that began after it.
func (r *Record) awaitsConfirmation(now Time) bool {
	for i := range r.Policy.Clocks {
		c := &r.Policy.Clocks[i]
		if r.deadline(c) <= now && (!r.Cancel.Held || c.NextStep().Action != policy.Cancel) {
			return true
		}
	}
	return false
}
