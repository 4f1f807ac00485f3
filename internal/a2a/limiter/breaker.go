package limiter

import (
	"slices"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

const (
	// FailureThreshold is how many failures in a row open a breaker, once no call has
	// succeeded for quietTime. Before then it takes burstThreshold, because an agent with
	// one bad replica often fails a few calls in a row.
	FailureThreshold = 3
	burstThreshold   = 20
	quietTime        = task.Second
	// trustTime is how long a breaker stays closed after a probe has succeeded. Further answers
	// among failures extend it. Otherwise one broken tenant's tasks would open it again at once,
	// and the healthy tasks would wait for their probes among them.
	trustTime = 10 * task.Second

	// ProbeGap is the time between the first probes of one lane.
	ProbeGap = time.Second
	// MaxProbeGap is where that time stops doubling.
	MaxProbeGap = 4 * time.Second
	// After a probe that hung, the gap is half as long as the probe took, up to this.
	maxGapAfterHang = 15 * task.Second

	// maxSuspects bounds the tasks that a breaker remembers.
	maxSuspects = 128
)

// breaker is a circuit breaker. It protects an agent that is down or overloaded, and
// stops useby from waiting for it. Each method that changes it reports whether other
// processes need to know.
type breaker struct{ *store.Breaker }

func (b breaker) isOpen() bool { return b.OpenedAt != 0 }

// laneFor sorts callers into lanes. Tasks that always fail then cannot take every probe
// from the others, nor a backlog from new tasks, nor routine looks from deadlines.
func (b breaker) laneFor(p *Permit) (name string, lane store.Lane) {
	switch {
	case slices.Contains(b.Suspects, p.task):
		name = "suspect"
	case p.Retry:
		name = "backlog"
	default:
		name = "new"
	}
	if p.Urgent {
		name += "-urgent"
	}
	lane, used := b.Lanes[name]
	if gap := task.DurationOf(ProbeGap); !used {
		lane = store.Lane{Next: b.OpenedAt.Add(gap), Gap: gap}
	}
	return name, lane
}

// allows reports whether an open breaker lets p probe now.
func (b breaker) allows(p *Permit, now task.Time) bool {
	_, lane := b.laneFor(p)
	return now >= max(lane.HeldUntil, lane.Next)
}

// startProbe gives p its lane until the given time, if the lane is free.
func (b breaker) startProbe(p *Permit, now, until task.Time) bool {
	if !b.allows(p, now) {
		return false
	}
	name, lane := b.laneFor(p)
	lane.Probe, lane.HeldUntil = p.probe, until
	if b.Lanes == nil {
		b.Lanes = map[string]store.Lane{}
	}
	b.Lanes[name] = lane
	return true
}

// laneOf returns the name of the lane that p holds, or "".
func (b breaker) laneOf(p *Permit) string {
	for name, lane := range b.Lanes {
		if p.probe != 0 && lane.Probe == p.probe {
			return name
		}
	}
	return ""
}

// endProbe frees p's lane, if it holds one. After a failure the next probe has to wait.
func (b breaker) endProbe(p *Permit, now task.Time) bool {
	name := b.laneOf(p)
	if name == "" {
		return false
	}
	lane := b.Lanes[name]
	if lane.Probe, lane.HeldUntil = 0, 0; p.failed {
		lane.Gap = min(2*lane.Gap, task.DurationOf(MaxProbeGap))
		lane.Next = now.Add(max(lane.Gap, min(now.Sub(p.probeBegan)/2, maxGapAfterHang)))
	}
	b.Lanes[name] = lane
	return true
}

// reject returns the fault for a caller that an open breaker puts off.
func (b breaker) reject(p *Permit, now task.Time) *task.Fault {
	_, lane := b.laneFor(p)
	return skipped(max(lane.Next, now.Add(task.DurationOf(ProbeGap/2))), lane.Gap/2, "not called, after several failures in a row: "+b.Error)
}

func (b breaker) recordAnswer(p *Permit, at task.Time) bool {
	forgot := b.forget(p.task)
	if at < max(b.AnsweredAt, b.OpenedAt) || at.Add(quietTime) < b.FailedAt {
		// Another process has later news.
		return forgot
	}
	return b.close(at) || forgot
}

// noteEarlierAnswer takes an answer that may have been followed by failures.
func (b breaker) noteEarlierAnswer(at task.Time) bool {
	if at > max(b.AnsweredAt, b.FailedAt) {
		return b.close(at)
	}
	b.AnsweredAt = max(b.AnsweredAt, at)
	return false
}

// close ends a run of failures, and reports whether there was one.
func (b breaker) close(at task.Time) bool {
	if b.isOpen() || at < b.TrustedUntil && b.Failures >= FailureThreshold {
		b.TrustedUntil = at.Add(trustTime)
	}
	recovered := b.FailedAt != 0
	*b.Breaker = store.Breaker{AnsweredAt: at, TrustedUntil: b.TrustedUntil, Suspects: b.Suspects}
	return recovered
}

func (b breaker) recordFailure(p *Permit, at task.Time, result Result) {
	known := b.forget(p.task)
	if p.TaskID != "" {
		b.Suspects = append(b.Suspects[max(len(b.Suspects)+1-maxSuspects, 0):], p.task)
	}
	if at < b.AnsweredAt {
		// Another process has had an answer since.
		return
	}
	if !known || result.Health == Down {
		b.Failures++
	}
	b.FailedAt, b.Error = max(b.FailedAt, at), result.Text
	failing := b.Failures >= burstThreshold || b.Failures >= FailureThreshold && at.Sub(b.AnsweredAt) >= quietTime
	if failing && !b.isOpen() && at >= b.TrustedUntil {
		b.OpenedAt = at
	}
	// With Retry-After the agent says that it is down, and allows no more of the calls that
	// would show it.
	if b.DownSince == 0 && (b.isOpen() || !result.RetryAfter.IsZero()) {
		b.DownSince = at
	}
}

// forget removes a task from the suspects, and reports whether it was one.
func (b breaker) forget(digest uint32) bool {
	before := len(b.Suspects)
	b.Suspects = slices.DeleteFunc(b.Suspects, func(suspect uint32) bool { return suspect == digest })
	return len(b.Suspects) < before
}
