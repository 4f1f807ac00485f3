package oracle

import (
	"slices"
	"strconv"
	"time"

	"github.com/useby/useby/shared/api"
)

const (
	refusalsToGiveUp = 3
	denialsToBeLost  = 3
)

// disprove returns what is untrue about the outcome that a record has just been given.
func (o *Oracle) disprove(w *watch) string {
	face, _ := w.task.Face()
	switch outcome := w.view.Outcome; {
	case outcome == api.OutcomeFinished, outcome == api.OutcomeExpired, outcome == api.OutcomeCanceled:
		if w.task.Running() || w.view.State != face.State {
			return "it is " + string(face.State)
		}
		return w.disproveBlame(face.State)
	case outcome == api.OutcomeReleased && !w.releaseAsked:
		return "nobody released it"
	case outcome == api.OutcomeLost && w.task.Denials < denialsToBeLost:
		return "its agent denied it only " + strconv.Itoa(w.task.Denials) + " times"
	case outcome == api.OutcomeAbandoned && time.Since(w.changed)+o.Skew < time.Duration(w.terms.GiveUpAfter):
		return "it changed " + time.Since(w.changed).String() + " ago"
	case outcome == api.OutcomeAbandoned && time.Until(w.renewedUntil) > o.Skew:
		return "its renewal has not ended"
	case outcome == api.OutcomeAbandoned && w.task.Healthy && len(w.attempts) == 0:
		if _, owed := o.Overdue(w.task); owed {
			return "its ttl was never enforced"
		}
	}
	return ""
}

// disproveBlame judges whose doing useby says that a task's end was. Where a cancel was
// sent and the task then ended by itself, useby cannot know, and may say either.
func (w *watch) disproveBlame(state api.State) string {
	if w.view.Outcome == api.OutcomeFinished {
		killer := w.task.killer
		if killer != nil && killer.watch == w && (state == api.StateCanceled || killer.sentRunning && killer.underWay) {
			return "useby's cancel left it " + string(state)
		}
		return ""
	}
	byCaller := w.view.Outcome == api.OutcomeCanceled
	switch {
	case state != api.StateCanceled && state != api.StateFailed:
		return "it is " + string(state)
	case !slices.ContainsFunc(w.attempts, func(a *attempt) bool { return a.byCaller == byCaller && a.mayHaveArrived() }):
		return "no such cancel was sent"
	case state == api.StateFailed && !slices.ContainsFunc(w.attempts, func(a *attempt) bool { return a.sawRunning && !a.outlived && a.mayHaveArrived() }):
		return "it did not fail under a cancel"
	}
	return ""
}
