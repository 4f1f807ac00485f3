package agent

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/useby/useby/internal/core/task"
)

const (
	// strikesToTrip is how many calls in a row must show the agent to be down.
	strikesToTrip = 3
	// The breaker's rest doubles between these. Jitter adds up to half as much again.
	shortestRest = time.Second
	longestRest  = 20 * time.Second
)

// breaker spares an agent that is down or has asked for a rest, and spares useby
// from waiting on it. Its gate's lock guards it.
type breaker struct {
	// strikes holds, for each failure in a row, the task that it may be peculiar to.
	strikes []string
	// rest is zero unless the breaker has tripped.
	rest  time.Duration
	until time.Time
	why   string
	// probe is the one caller who may find out whether the agent is back.
	probe *pass

	// retryAfter is the agent's own request, which no success cuts short.
	retryAfter time.Time
}

// admit returns the fault that p is turned away with, if any. Once the breaker has
// tripped nobody waits for room, since those inside are likely to be stuck.
func (b *breaker) admit(p *pass, now time.Time, room bool) *task.Fault {
	if fault := b.held(now); fault != nil || b.rest == 0 {
		return fault
	}
	if room && b.probe == nil && !now.Before(b.until) {
		b.probe = p
		return nil
	}
	return putOff(later(b.until, now.Add(b.rest/2)), b.rest/2, "not called, after several failures in a row: "+b.why)
}

func (b *breaker) held(now time.Time) *task.Fault {
	if !now.Before(b.retryAfter) {
		return nil
	}
	return putOff(b.retryAfter, b.retryAfter.Sub(now)/10, "not called, because the agent asked useby to wait")
}

func (b *breaker) left(p *pass) {
	if b.probe == p {
		b.probe = nil
	}
}

func (b *breaker) report(p *pass, now time.Time, failed *failure) {
	switch {
	case failed == nil || failed.health == up:
		*b = breaker{retryAfter: b.retryAfter}
	case failed.health == down:
		b.strike(p, now, failed)
	}
	if failed != nil {
		b.retryAfter = later(b.retryAfter, failed.retryAfter)
	}
}

func (b *breaker) strike(p *pass, now time.Time, failed *failure) {
	if b.rest == 0 {
		// One task that hangs its looks says little about the others.
		if failed.about == "" || !slices.Contains(b.strikes, failed.about) {
			b.strikes = append(b.strikes, failed.about)
		}
		if len(b.strikes) < strikesToTrip {
			return
		}
	} else if b.probe != p {
		// This call began before the breaker tripped, and is old news.
		return
	}
	b.rest = min(max(2*b.rest, shortestRest), longestRest)
	b.until, b.why, b.probe = now.Add(b.rest), failed.text, nil
}

// putOff spreads the callers that it turns away over the time after from.
func putOff(from time.Time, spread time.Duration, text string) *task.Fault {
	return &task.Fault{Kind: task.FaultSkipped, Text: text, NotBefore: notBefore(from.Add(rand.N(spread + 1)))}
}

// notBefore rounds up, so that a caller who comes back on time is not early.
func notBefore(t time.Time) task.Time {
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
