package oracle

import (
	"strings"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func aboutNoise(e api.Event) bool {
	return e.Type == api.EventEscalated && strings.Contains(e.Reason, "ignoreChanges")
}

// activity changes whenever a task shows life that no cancel drew from it.
type activity struct {
	moves int
	heard time.Time
}

// judgeNews judges the events that one write added.
func (o *Oracle) judgeNews(w *watch, news []api.Event) {
	name, refusedNow := w.task.Name, false
	for _, e := range news {
		switch {
		case aboutNoise(e):
			if w.noiseTold++; !w.task.Noisy {
				o.Broken(PeopleTold, "%s was escalated for noise, and every change in it is real", name)
			} else if w.noiseTold > len(w.task.history)+w.task.upgrades {
				o.Broken(PeopleTold, "%s was escalated for noise again, with no real change between", name)
			}
		case e.Type == api.EventCancelWithdrawn:
			w.outlive()
		case e.Type == api.EventCancelRefused:
			if now := (activity{w.task.Moves, w.task.heard}); now != w.atRefusal {
				w.atRefusal = now
				clear(w.refusals)
			}
			// A clock that a late question revives may try once more.
			if refusedNow, w.refusals[e.Clock] = true, w.refusals[e.Clock]+1; w.refusals[e.Clock] > refusalsToGiveUp+1 && e.Clock != "" {
				o.Broken(PeopleTold, "the %s clock asked %s to cancel after %d refusals", e.Clock, name, w.refusals[e.Clock]-1)
			}
		case e.Type == api.EventEscalated && refusedNow:
			o.Broken(PeopleTold, "the refusal of %s was escalated before another look", name)
		}
	}
}

// JudgeSilence says that useby has had every chance to notice a noisy task. It answers
// only for one that has long been still, under a clock that would have run out.
func (o *Oracle) JudgeSilence(t *Task) (applies bool) {
	w := t.watch
	if w == nil || !w.open() || w.meddled || !t.Noisy || len(w.attempts) > 0 || w.view.Held {
		return false
	}
	face, since := t.Face()
	clock := policy.Clock(face.State)
	if face.State == api.StateWorking {
		clock = policy.Idle
	}
	rule, runs := w.terms.Clocks[clock]
	if !runs || clock == policy.Submitted || time.Since(since) < 5*time.Duration(rule.Limit) || time.Since(t.heard) < 5*time.Duration(rule.Limit) {
		return false
	}
	if w.noiseTold == 0 {
		o.Broken(PeopleTold, "%s has changed only in noise for %s, and nobody was told", t.Name, time.Since(since))
	}
	return true
}
