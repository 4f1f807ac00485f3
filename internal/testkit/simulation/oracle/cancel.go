package oracle

import (
	"fmt"
	"strings"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// freshFor is how long after its reply a look can justify sending a cancel.
const freshFor = time.Second + time.Millisecond

// Visit is one sweeper's dealings with one task, from taking a line to its last write.
type Visit struct {
	Task *Task
	// Committed says that one of its writes began an attempt to cancel.
	Committed bool
	// replied is when the latest call ended, and reading what it showed, if anything.
	replied time.Time
	reading *Reading
	// sentOn is the last reading before its CancelTask, which is saved with the result.
	sentOn *Reading
	// attempt is the cancel that this visit has committed.
	attempt *attempt
}

type attempt struct {
	watch    *watch
	number   int
	byCaller bool
	// known is what the sweeper must have taken into account by the time it sends.
	known knowledge
	// sawRunning says that the look it was committed on showed the task running, and
	// sentRunning that the last look before its CancelTask did.
	sawRunning, sentRunning bool
	// underWay says that its cancel has been neither withdrawn nor given up.
	underWay bool
	// outlived says that it was withdrawn, or that a look saw the task running after it was given up.
	outlived bool
	// told says that the sweeper heard of its commit, and settled that it then saved the result.
	told, settled bool
	sent, arrived bool
}

// mayHaveArrived reports whether useby has to allow that the agent got the CancelTask.
func (a *attempt) mayHaveArrived() bool { return a.arrived || !a.settled }

// knowledge is what stood in the way of a clock's cancel at some moment.
type knowledge struct {
	heard time.Time
	pause pause
	// twin is the task's other record, if that was open.
	twin *watch
}

func (o *Oracle) knowledge(t *Task, since time.Time) knowledge {
	k := knowledge{heard: t.heard, pause: o.pauses[t.Agent]}
	if t.twin != nil && t.twin.watch != nil && !t.twin.watch.acknowledged.IsZero() && t.twin.watch.acknowledged.Before(since) {
		k.twin = t.twin.watch
	}
	return k
}

// obstacle returns what still stands of it, if anything.
func (o *Oracle) obstacle(t *Task, k knowledge) string {
	switch {
	case k.pause.acknowledged && k.pause.resumes == o.pauses[t.Agent].resumes:
		return "after its agent's pause was acknowledged"
	case k.twin != nil && k.twin.open():
		return "though it has another open record"
	}
	return ""
}

// Replied says that a call to the agent ended, with a reading or else with nil. A reread
// before any commit is no look: it is not saved, and justifies nothing.
func (v *Visit) Replied(r *Reading) {
	if v.replied.IsZero() || v.Committed {
		v.replied, v.reading = time.Now(), r
	}
}

// WriteAcknowledged says that the sweeper heard that a write succeeded. If that was a
// slow commit, the sweeper must now take a fresh look at everything.
func (o *Oracle) WriteAcknowledged(v *Visit) {
	if a := v.attempt; a != nil && !a.told {
		if a.told = true; time.Since(v.replied) > freshFor {
			a.known = o.knowledge(v.Task, time.Now())
		}
	}
}

// CancelAnswered says whether the agent got the CancelTask, or may have for all useby knows.
func (v *Visit) CancelAnswered(arrived bool) {
	if v.attempt != nil {
		v.attempt.arrived = arrived
	}
}

// Killed says that the visit's CancelTask has ended the task.
func (v *Visit) Killed() { v.Task.killer = v.attempt }

// SweeperWrote says that a sweeper's write was stored, whatever the sweeper will hear.
// v is the visit as it stood when the write was sent. It reports whether the write
// began an attempt to cancel.
func (o *Oracle) SweeperWrote(v *Visit, view api.Task) (committed bool) {
	w := o.watchOf(view)
	if w == nil {
		o.Broken(OneOutcome, "a sweeper made a record of %s that nobody registered", v.Task.Name)
		return false
	}
	for _, reading := range []*Reading{v.sentOn, v.reading} {
		if reading != nil {
			w.saw(reading)
		}
	}
	if v.reading != nil && w.view.Phase == api.PhaseWatching && view.Phase != api.PhaseClosed {
		w.outlive()
	}
	if committed = view.CancelAttempts > w.view.CancelAttempts; committed {
		v.Committed = true
		v.attempt = &attempt{
			watch: w, number: view.CancelAttempts, byCaller: w.cancelAsked, known: o.knowledge(w.task, v.replied),
			sawRunning: v.reading != nil, underWay: true,
		}
		w.attempts = append(w.attempts, v.attempt)
		o.judgeCommit(w, v)
	} else if v.attempt != nil && v.attempt.told {
		v.attempt.settled = true
	}
	o.stored(w, view)
	return committed
}

func (w *watch) outlive() {
	for _, a := range w.attempts {
		a.outlived = true
	}
}

func (w *watch) saw(r *Reading) {
	history := w.task.history
	for i := r.index; i >= 0; i-- {
		if history[i].seen[w.task.mark] {
			if history[i].Face != history[r.index].Face {
				w.changed = r.at
			}
			break
		}
	}
	history[r.index].seen[w.task.mark] = true
}

func (o *Oracle) judgeCommit(w *watch, v *Visit) {
	name, obstacle := w.task.Name, o.obstacle(w.task, v.attempt.known)
	switch {
	case w.released:
		o.Broken(CallersWin, "a cancel of %s began after its release was acknowledged", name)
	case v.replied.IsZero():
		face, _ := w.task.Face()
		o.Broken(NeverEarly, "a cancel of %s began without a look; it is %s", name, face.State)
	case w.cancelAsked:
	case time.Until(w.renewedUntil) > o.Skew:
		o.Broken(CallersWin, "a cancel of %s began %s before its acknowledged renewal ends", name, time.Until(w.renewedUntil))
	case obstacle != "":
		o.Broken(NeverEarly, "a cancel of %s began %s", name, obstacle)
	case w.terms.Durable || w.terms.Shadow:
		o.Broken(NeverEarly, "a cancel of %s began under a durable or shadow policy", name)
	default:
		if why := o.whyNotYet(v.attempt, v.reading); why != "" {
			o.Broken(NeverEarly, "a cancel of %s began before its deadline: %s", name, why)
		}
	}
}

// CancelSent says that a sweeper is sending CancelTask.
func (o *Oracle) CancelSent(v *Visit) {
	a, name := v.attempt, v.Task.Name
	if a == nil || a.sent {
		o.Broken(CallersWin, "CancelTask was sent for %s with no attempt committed, so no caller could have stopped it", name)
		return
	}
	reading, obstacle := v.reading, o.obstacle(v.Task, a.known)
	a.sent, a.sentRunning, v.sentOn = true, reading != nil, reading
	if time.Since(v.replied) > freshFor {
		reading = nil
	}
	switch w := a.watch; {
	case w.view.CancelAttempts != a.number:
		o.Broken(CallersWin, "CancelTask was sent for %s after another sweeper had taken it over", name)
	case a.byCaller:
	case time.Until(w.renewedUntil) > o.Skew:
		o.Broken(CallersWin, "CancelTask was sent for %s %s before its acknowledged renewal ends", name, time.Until(w.renewedUntil))
	case w.view.Phase == api.PhaseWatching && !w.removed:
		o.Broken(CallersWin, "CancelTask was sent for %s after its cancel was withdrawn, when it could be renewed again", name)
	case w.terms.Durable || w.terms.Shadow:
		o.Broken(CallersWin, "CancelTask was sent for %s after it was moved to a durable or shadow policy", name)
	case obstacle != "" && !w.cancelAsked:
		o.Broken(CallersWin, "CancelTask was sent for %s after a slow commit, %s", name, obstacle)
	default:
		if why := o.whyNotYet(a, reading); why != "" {
			o.Broken(NeverEarly, "CancelTask was sent for %s with no cause: %s", name, why)
		}
	}
}

// whyNotYet returns why no clock may cancel the task now, or nothing if one may.
func (o *Oracle) whyNotYet(a *attempt, reading *Reading) string {
	w, t := a.watch, a.watch.terms
	var reasons []string
	for _, name := range policy.Clocks() {
		rule, runs := t.rule(name)
		if !runs || rule.Then[len(rule.Then)-1].Action != policy.Cancel {
			continue
		}
		shows := time.Since(t.createdAt)
		if name != policy.TTL {
			if reading == nil {
				reasons = append(reasons, fmt.Sprintf("%s has no fresh look", name))
				continue
			}
			if shows, runs = w.task.clock(name, reading, a.known.heard, o.Timeout+o.Skew); !runs {
				continue
			}
		}
		why := o.whyLadderIsNotClimbed(w, name, rule, shows)
		if why == "" {
			return ""
		}
		reasons = append(reasons, why)
	}
	if reasons == nil {
		return "no clock that cancels is running"
	}
	return strings.Join(reasons, "; ")
}

func (o *Oracle) whyLadderIsNotClimbed(w *watch, name policy.Clock, rule policy.Rule, shows time.Duration) string {
	limit := time.Duration(rule.Limit)
	for _, step := range rule.Then {
		grant := time.Duration(step.Grant)
		switch warned, ok := w.warned[name]; {
		case step.Action == policy.Renew && w.task.longestSilence()+o.Timeout+o.Skew < grant:
			limit += grant
		case step.Action == policy.Escalate && (!ok || time.Since(warned)+o.Skew < grant):
			return fmt.Sprintf("%s has not given its warning of %s", name, grant)
		case step.Action == policy.Escalate:
			limit += grant
		}
	}
	// Each step may be timed by another process.
	if shows+time.Duration(len(rule.Then))*o.Skew < limit {
		return fmt.Sprintf("%s shows %s of %s", name, shows, limit)
	}
	return ""
}

// Overdue returns how long ago useby should have sent a cancel that it has not. It
// answers only for the plain case: a ttl that cancels, on a task and an agent that no
// caller has interfered with.
func (o *Oracle) Overdue(t *Task) (late time.Duration, applies bool) {
	w := t.watch
	if w == nil || w.removed || w.meddled || t.twin != nil || o.pauses[t.Agent].ever || w.terms.Durable || w.terms.Shadow {
		return 0, false
	}
	rule, runs := w.terms.rule(policy.TTL)
	if !runs || rule.Then[0].Action != policy.Cancel || !t.Running() || t.Cancels > 0 {
		return 0, false
	}
	registered := w.events[w.eventID(1)].At
	return min(time.Since(w.terms.createdAt)-time.Duration(rule.Limit), time.Since(registered)), true
}
