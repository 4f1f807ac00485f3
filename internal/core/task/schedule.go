package task

import (
	"hash/fnv"
	"strconv"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const (
	firstGap    = 3 * Second
	shortestGap = Second / 4
	longestGap  = Hour

	// Whatever is being retried waits twice as long as it has already been
	// failing, within these bounds.
	shortestRetry = 2 * Second
	longestRetry  = 5 * Minute
	// longestHold is how soon a held cancel notices that its agent was resumed.
	longestHold = 45 * Second
)

// plan sets when the task is next due. fault is that of the call just made, if it failed.
func (r *Record) plan(now Time, fault *Fault) {
	due := min(now.Add(r.gap(now)), r.nextDeadlineAfter(now), r.nextCheckpoint(now))
	if fault == nil && r.Cancel.Began == 0 && r.unconfirmed(now) {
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

// gap returns the time to the next look, deadlines aside.
func (r *Record) gap(now Time) Duration {
	if r.Cancel.Began != 0 {
		// A cancel can go unanswered for weeks, and then need not be tried so often.
		longest := min(max(now.Sub(r.Cancel.Began)/20, longestRetry), longestGap)
		return min(r.backoff(now, r.Cancel.Began, longest), r.missingGap())
	}
	gap := min(r.routineGap(now), r.missingGap())
	if r.Failures.Since != 0 {
		gap = min(gap, r.backoff(now, r.Failures.Since.Add(-5*Second), longestGap))
	} else if r.lastAttemptLingers() {
		gap = min(gap, shortestRetry)
	}
	if _, at := r.NextDeadline(); at <= now {
		longest := longestRetry
		if r.Cancel.Held {
			longest = longestHold
		}
		gap = min(gap, r.backoff(now, at, longest))
	}
	return max(gap, shortestGap)
}

func (r *Record) routineGap(now Time) Duration {
	ceiling := r.MaxLookGap()
	age := max(now.Sub(r.RegisteredAt), 0)
	first := r.LastObserved.At == 0 && r.Failures.Since == 0
	if poll := r.Policy.Poll; poll != 0 && (!first || poll <= firstGap) {
		return min(poll, ceiling)
	}
	// Looking again at three times the age makes each gap triple the last, without
	// a counter that an extra look would upset.
	gap := r.jitter(now, firstGap+2*age, -1)
	if wait := r.CreatedAt.Add(r.Policy.Expect).Sub(now); wait > 0 && r.Policy.Expect != 0 && !first {
		gap = r.jitter(now, wait, +1)
	}
	return min(gap, r.jitter(now, min(ceiling, longestGap), -1))
}

// MaxLookGap returns half the shortest limit that could start to run, or start
// again, between two looks. A longer gap could miss much of that clock's time.
func (r *Record) MaxLookGap() Duration {
	limit := Duration(never)
	for _, c := range r.Policy.Clocks {
		switch {
		case c.Name == policy.TTL:
		case c.Name == policy.Submitted && (c.Stopped || r.State() != api.StateUnknown && r.State() != api.StateSubmitted):
		case c.Name == policy.Working && c.Stopped:
		default:
			limit = min(limit, c.Limit/2)
		}
	}
	return limit
}

// missingGap fits the replies that it takes to call a task lost into lostAfter.
func (r *Record) missingGap() Duration {
	if r.Failures.NotFound == 0 {
		return Duration(never)
	}
	return max(r.Policy.LostAfter/(missingToBeLost-1), shortestGap)
}

func (r *Record) backoff(now, since Time, longest Duration) Duration {
	return r.jitter(now, min(max(2*now.Sub(since), shortestRetry), longest), -1)
}

// jitter moves a gap by up to a tenth in one direction, so that tasks registered
// together drift apart. The record's nonce stands in for a random source.
func (r *Record) jitter(now Time, gap, direction Duration) Duration {
	h := fnv.New32a()
	_, _ = h.Write(strconv.AppendInt([]byte(r.Nonce), int64(now), 10))
	return gap + direction*gap*Duration(h.Sum32()%1000)/10_000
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
	times := []Time{max(r.silentAt(), r.RenewedUntil), r.EventLookAt, r.noiseDeadline(r.LastObserved.Recent), r.Cancel.Sent.lapses()}
	if r.Failures.NotFound != 0 {
		times = append(times, r.lostAt())
	}
	if c := r.progressClock(); c != nil && c.Refusals > 0 {
		// Whatever changes after this look is not the cancel's doing.
		times = append(times, c.LastAttemptAt.Add(echoWithin))
	}
	for i := range r.Policy.Clocks {
		// A renew step asks about progress within its grant. Without a look just
		// before that window, older progress would pass for recent.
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

// unconfirmed reports whether a deadline has passed with nothing in its way but
// the want of a look that began after it.
func (r *Record) unconfirmed(now Time) bool {
	for i := range r.Policy.Clocks {
		c := &r.Policy.Clocks[i]
		if r.deadline(c) <= now && (!r.Cancel.Held || c.NextStep().Action != policy.Cancel) {
			return true
		}
	}
	return false
}
