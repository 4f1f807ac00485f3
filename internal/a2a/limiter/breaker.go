package limiter

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/useby/useby/internal/core/task"
)

const (
	// FailureThreshold is how many consecutive calls must find the agent Down to open the breaker.
	FailureThreshold = 3
	// MaxOpenTime caps how long the breaker stays open. The time doubles from
	// minOpenTime after each failed probe, and callers wait up to 50% more as jitter.
	MaxOpenTime = 20 * time.Second
	minOpenTime = time.Second
)

// Health is what one call shows about the agent as a whole.
type Health int

// Up closes the breaker, Down counts towards opening it, and Unknown does neither.
const (
	Unknown Health = iota
	Up
	Down
)

// Result is what the breaker needs to know about a call.
type Result struct {
	Health Health
	// TaskID is set if a failure may affect only that task.
	TaskID string
	// Text describes a failure.
	Text string
	// RetryAfter is when the agent allows the next call, or zero.
	RetryAfter time.Time
}

// breaker is a circuit breaker. It protects an agent that is down or overloaded, and
// stops useby from waiting for it. The Limiter's lock guards it.
type breaker struct {
	// failures holds the TaskID of each consecutive failure.
	failures []string
	// openFor is zero while the breaker is closed.
	openFor     time.Duration
	openUntil   time.Time
	lastFailure string
	// probe is the one caller that may test whether the agent has recovered.
	probe *Permit

	// retryAfter comes from the agent, so a successful call does not clear it.
	retryAfter time.Time
}

// admit returns the fault that rejects p, or nil. While the breaker is open no caller
// waits for a slot, because the calls that hold the slots are probably stuck.
func (b *breaker) admit(p *Permit, now time.Time, slotFree bool) *task.Fault {
	if fault := b.checkRetryAfter(now); fault != nil || b.openFor == 0 {
		return fault
	}
	if slotFree && b.probe == nil && !now.Before(b.openUntil) {
		b.probe = p
		return nil
	}
	return skipped(later(b.openUntil, now.Add(b.openFor/2)), b.openFor/2, "not called, after several failures in a row: "+b.lastFailure)
}

func (b *breaker) checkRetryAfter(now time.Time) *task.Fault {
	if !now.Before(b.retryAfter) {
		return nil
	}
	return skipped(b.retryAfter, b.retryAfter.Sub(now)/10, "not called, because the agent asked useby to wait")
}

func (b *breaker) release(p *Permit) {
	if b.probe == p {
		b.probe = nil
	}
}

func (b *breaker) report(p *Permit, now time.Time, result Result) {
	switch result.Health {
	case Up:
		*b = breaker{retryAfter: b.retryAfter}
	case Down:
		b.recordFailure(p, now, result)
	}
	b.retryAfter = later(b.retryAfter, result.RetryAfter)
}

func (b *breaker) recordFailure(p *Permit, now time.Time, result Result) {
	if b.openFor == 0 {
		// Each task counts once, so one task whose looks hang cannot open the breaker.
		if result.TaskID == "" || !slices.Contains(b.failures, result.TaskID) {
			b.failures = append(b.failures, result.TaskID)
		}
		if len(b.failures) < FailureThreshold {
			return
		}
	} else if b.probe != p {
		// This call began before the breaker opened.
		return
	}
	b.openFor = min(max(2*b.openFor, minOpenTime), MaxOpenTime)
	b.openUntil, b.lastFailure, b.probe = now.Add(b.openFor), result.Text, nil
}

// skipped returns the fault for a rejected caller. Jitter spreads out the retries.
func skipped(retryAt time.Time, jitter time.Duration, text string) *task.Fault {
	return &task.Fault{Kind: task.FaultSkipped, Text: text, NotBefore: NotBefore(retryAt.Add(rand.N(jitter + 1)))}
}

// NotBefore converts t for task.Fault. It rounds up to the millisecond, so that a
// caller that retries on time is not rejected again.
func NotBefore(t time.Time) task.Time {
	if t.IsZero() {
		return 0
	}
	return task.At(t.Add(time.Millisecond - 1))
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
