package limiter

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
)

const (
	// shareGap is the least time between two reads of the note, and between two writes, unless a
	// breaker opens or closes, or a probe begins or ends.
	shareGap = task.Second
	// shareTimeout limits how long the note can delay a caller.
	shareTimeout = 2 * time.Second
	// maxUnshared bounds the changes that are kept while the store is down.
	maxUnshared = 1024
)

// Sharing says where the processes that call an agent keep its backoff. With the zero value
// a limiter keeps it to itself.
type Sharing struct {
	Store store.Store
	Log   *slog.Logger
}

// sharedState says how this process's backoff differs from the note. The Limiter's lock
// guards it.
type sharedState struct {
	// turn is held by the one caller that is reading or writing the note.
	turn            chan struct{}
	readAt, wroteAt task.Time
	// unshared holds the changes that the note lacks, oldest first. pressing says that they
	// cannot wait for shareGap.
	unshared []change
	pressing bool
	// answers are no news by themselves, so they go with the next write.
	answers lastAnswers
}

// apply changes this process's backoff, and reports whether the change is news. News is
// kept for the note.
func (l *Limiter) apply(c change) bool {
	type summary struct{ calls, cancels, retryAfter task.Time }
	summarise := func() summary {
		return summary{l.backoff.Calls.DownSince, l.backoff.Cancels.DownSince, l.backoff.RetryAfter}
	}
	before := summarise()
	if !c(&l.backoff) {
		return false
	}
	if s := &l.shared; l.Store != nil {
		// What a failure means depends on the answers before it.
		s.unshared = append(s.unshared[max(len(s.unshared)+2-maxUnshared, 0):], s.answers.change, c)
		s.pressing = s.pressing || summarise() != before
	}
	return true
}

// needsSharing reports whether to read the note now. An agent whose calls all work costs
// each process one read. doubtful says that the note may have news, even if this process has none.
func (l *Limiter) needsSharing(doubtful bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, now := &l.shared, l.now()
	return s.readAt == 0 || s.pressing ||
		doubtful && now.Sub(s.readAt) >= shareGap || len(s.unshared) > 0 && now.Sub(s.wroteAt) >= shareGap
}

// share brings the note and this process's backoff up to date with each other, if that is
// needed. If the store fails, the process carries on with what it knows.
func (l *Limiter) share(ctx context.Context, doubtful bool) {
	if l.Store == nil || !l.needsSharing(doubtful) {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), shareTimeout)
	defer stop()
	select {
	case l.shared.turn <- struct{}{}:
		defer func() { <-l.shared.turn }()
	case <-ctx.Done():
		return
	}
	if !l.needsSharing(doubtful) {
		return
	}

	l.mu.Lock()
	s := &l.shared
	sent := s.unshared
	changes := slices.Concat(sent, []change{s.answers.change})
	s.unshared = nil
	l.mu.Unlock()

	latest, err := l.updateNote(ctx, changes)

	l.mu.Lock()
	defer l.mu.Unlock()
	s.readAt, s.pressing = l.now(), s.pressing && len(s.unshared) > 0
	if len(sent) > 0 {
		s.wroteAt = s.readAt
	}
	if err != nil {
		l.Log.WarnContext(ctx, "the agent's circuit breaker could not be shared", "agent", l.Agent, "error", err)
		s.unshared = slices.Concat(sent, s.unshared)
		return
	}
	latest.replay(slices.Concat(s.unshared, []change{s.answers.change}))
	l.backoff = latest
	l.dispatch()
}

// updateNote makes the changes to the note, and returns what it then holds.
func (l *Limiter) updateNote(ctx context.Context, changes []change) (latest backoff, _ error) {
	err := store.Retry(func() error {
		note, err := store.ReadBackoff(ctx, l.Store, l.Agent)
		if err != nil {
			return err
		}
		if latest = (backoff{note.Value}); latest.Address != digest(l.Address) {
			latest = backoff{store.Backoff{Address: digest(l.Address)}}
		}
		latest.expire(l.now())
		// The API would go on showing an outage of the agent's old address.
		outdated := note.Value.Address != latest.Address && (&backoff{note.Value}).troubled()
		if news := latest.replay(changes); !news && !outdated {
			return nil
		}
		note.Value = latest.Backoff
		return note.Save(ctx)
	})
	return latest, err
}

func (b *backoff) replay(changes []change) (news bool) {
	for _, c := range changes {
		news = c(b) || news
	}
	return news
}
