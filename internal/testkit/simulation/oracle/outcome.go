package oracle

import (
	"slices"
	"strconv"
	"time"

	"github.com/useby/useby/shared/api"
)

const (
	refusalsToGiveUp  = 3
	notFoundsToBeLost = 3
)

// whyOutcomeIsWrong returns what is wrong with the outcome that a record has just been given,
// or "" if it is right.
func (o *Oracle) whyOutcomeIsWrong(rec *record) string {
	snap, _ := rec.task.Current()
	switch outcome := rec.view.Outcome; {
	case outcome == api.OutcomeFinished, outcome == api.OutcomeExpired, outcome == api.OutcomeCanceled:
		if rec.task.Running() || rec.view.State != snap.State {
			return "it is " + string(snap.State)
		}
		return rec.whyCauseIsWrong(snap.State)
	case outcome == api.OutcomeReleased && !rec.releaseRequested:
		return "nobody released it"
	case outcome == api.OutcomeLost && rec.task.NotFounds < notFoundsToBeLost:
		return "its agent denied it only " + strconv.Itoa(rec.task.NotFounds) + " times"
	case outcome == api.OutcomeAbandoned && time.Since(rec.changed)+o.Skew < time.Duration(rec.terms.GiveUpAfter):
		return "it changed " + time.Since(rec.changed).String() + " ago"
	case outcome == api.OutcomeAbandoned && time.Until(rec.renewedUntil) > o.Skew:
		return "its renewal has not ended"
	case outcome == api.OutcomeAbandoned && rec.task.Healthy && len(rec.attempts) == 0:
		if _, owed := o.Overdue(rec.task); owed {
			return "its ttl was never enforced"
		}
	}
	return ""
}

// whyCauseIsWrong checks whether useby was right to say that its cancel did, or did not, end
// the task. If a cancel was sent and the task then ended by itself, useby cannot know, and may
// say either.
func (rec *record) whyCauseIsWrong(state api.State) string {
	if rec.view.Outcome == api.OutcomeFinished {
		endedBy := rec.task.endedBy
		if endedBy != nil && endedBy.record == rec && (state == api.StateCanceled || endedBy.runningAtSend && endedBy.active) {
			return "useby's cancel left it " + string(state)
		}
		return ""
	}
	byCaller := rec.view.Outcome == api.OutcomeCanceled
	switch {
	case state != api.StateCanceled && state != api.StateFailed:
		return "it is " + string(state)
	case !slices.ContainsFunc(rec.attempts, func(a *attempt) bool { return a.byCaller == byCaller && a.mayHaveArrived() }):
		return "no such cancel was sent"
	case state == api.StateFailed && !slices.ContainsFunc(rec.attempts, func(a *attempt) bool { return a.runningAtCommit && !a.survived && a.mayHaveArrived() }):
		return "it did not fail under a cancel"
	}
	return ""
}
