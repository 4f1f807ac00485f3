package oracle

import (
	"fmt"
	"strings"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// maxLookAge is how long after its reply a look can justify sending a cancel.
const maxLookAge = time.Second + time.Millisecond

// Session is what one sweeper does with one task, from opening a sweep.Session to its last write.
type Session struct {
	Task *Task
	// Invoked is when its invocation began. It is zero if a read failed between then and its look.
	Invoked time.Time
	// Committed says that one of its writes began an attempt to cancel.
	Committed bool
	// replied is when the latest call ended. reading is its reply, or nil if it failed.
	replied time.Time
	reading *Reading
	// beforeCancel is the last reading before its CancelTask. useby saves it with the result.
	beforeCancel *Reading
	// attempt is the cancel that this session has committed.
	attempt *attempt
}

// attempt is one committed attempt to cancel.
type attempt struct {
	record   *record
	number   int
	byCaller bool
	// clock is the cause that useby gives.
	clock policy.Clock
	// blockers is what the sweeper must have taken into account before it sends.
	blockers blockers
	// runningAtCommit says that the look before the commit showed the task running. runningAtSend
	// says the same of the last look before the CancelTask.
	runningAtCommit, runningAtSend bool
	// active says that its cancel has been neither withdrawn nor given up.
	active bool
	// survived says that it was withdrawn, or that a look saw the task running after it was given up.
	survived bool
	// commitAcknowledged says that the sweeper was told that its commit succeeded. settled says
	// that it then saved the result.
	commitAcknowledged, settled bool
	sent, arrived               bool
}

// mayHaveArrived reports whether useby must assume that the agent may have got the CancelTask.
func (a *attempt) mayHaveArrived() bool { return a.arrived || !a.settled }

// blockers is what could prevent a clock's cancel at some moment.
type blockers struct {
	lastEvent time.Time
	pause     pause
	// duplicate is the task's other record, if that had been acknowledged.
	duplicate *record
}

func (o *Oracle) currentBlockers(t *Task, since time.Time) blockers {
	b := blockers{lastEvent: t.lastEvent, pause: o.pauses[t.Agent]}
	if t.duplicate != nil && t.duplicate.record != nil && !t.duplicate.record.acknowledged.IsZero() && t.duplicate.record.acknowledged.Before(since) {
		b.duplicate = t.duplicate.record
	}
	return b
}

// stillBlocked describes a blocker that still applies, or returns "" if none does.
func (o *Oracle) stillBlocked(t *Task, b blockers) string {
	switch {
	case b.pause.acknowledged && b.pause.resumes == o.pauses[t.Agent].resumes:
		return "after its agent's pause was acknowledged"
	case b.duplicate != nil && b.duplicate.open():
		return "though it has another open record"
	}
	return ""
}

// Replied records the end of a call to the agent, with nil if it failed. A second read before
// any commit is not a look: it is not saved, and justifies nothing.
func (s *Session) Replied(r *Reading) {
	if s.replied.IsZero() || s.Committed {
		s.replied, s.reading = time.Now(), r
	}
}

// WriteAcknowledged records that the sweeper was told that a write succeeded. After a slow
// commit, the sweeper must check every blocker again.
func (o *Oracle) WriteAcknowledged(s *Session) {
	if a := s.attempt; a != nil && !a.commitAcknowledged {
		if a.commitAcknowledged = true; time.Since(s.replied) > maxLookAge {
			a.blockers = o.currentBlockers(s.Task, time.Now())
		}
	}
}

// CancelAnswered records whether the agent got the CancelTask, or may have as far as useby knows.
func (s *Session) CancelAnswered(arrived bool) {
	if s.attempt != nil {
		s.attempt.arrived = arrived
	}
}

// EndedTask records that the session's CancelTask has ended the task.
func (s *Session) EndedTask() { s.Task.endedBy = s.attempt }

// SweeperWrote records that a sweeper's write was stored, whatever the sweeper is told. s is
// the session as it was when the write was sent. It reports whether the write began an attempt
// to cancel.
func (o *Oracle) SweeperWrote(s *Session, view api.Task) (committed bool) {
	rec := o.recordOf(view)
	if rec == nil {
		o.Reportf(OneOutcome, "a sweeper made a record of %s that nobody registered", s.Task.Name)
		return false
	}
	o.checkOrphanIsNotLate(rec)
	if !s.Committed && o.checkStopIsNoticed(rec, s.Invoked, view) {
		o.Applied(LookChecked)
	}
	rec.noteStop(s, view)
	for _, reading := range []*Reading{s.beforeCancel, s.reading} {
		if reading != nil {
			rec.markSeen(reading)
		}
	}
	if s.reading != nil && rec.view.Phase == api.PhaseWatching && view.Phase != api.PhaseClosed {
		rec.markSurvived()
	}
	if committed = view.CancelAttempts > rec.view.CancelAttempts; committed {
		s.Committed = true
		s.attempt = &attempt{
			record: rec, number: view.CancelAttempts, byCaller: rec.cancelRequested, blockers: o.currentBlockers(rec.task, s.replied),
			runningAtCommit: s.reading != nil, active: true,
		}
		if view.CancelCause != nil {
			s.attempt.clock = view.CancelCause.Clock
		}
		rec.attempts = append(rec.attempts, s.attempt)
		o.checkCommit(rec, s)
		o.checkOrphanCommit(s.attempt)
	} else if s.attempt != nil && s.attempt.commitAcknowledged {
		s.attempt.settled = true
	}
	o.stored(rec, view)
	return committed
}

func (rec *record) markSurvived() {
	for _, a := range rec.attempts {
		a.survived = true
	}
}

// markSeen records that useby saved a look with this reading.
func (rec *record) markSeen(r *Reading) {
	history := rec.task.history
	for i := r.index; i >= 0; i-- {
		if history[i].seen[rec.task.slot] {
			if history[i].Snapshot != history[r.index].Snapshot {
				rec.changed = r.at
			}
			break
		}
	}
	history[r.index].seen[rec.task.slot] = true
}

func (o *Oracle) checkCommit(rec *record, s *Session) {
	name, blocked := rec.task.Name, o.stillBlocked(rec.task, s.attempt.blockers)
	switch {
	case rec.released:
		o.Reportf(CallersWin, "a cancel of %s began after its release was acknowledged", name)
	case s.replied.IsZero():
		snap, _ := rec.task.Current()
		o.Reportf(NeverEarly, "a cancel of %s began without a look; it is %s", name, snap.State)
	case rec.cancelRequested:
		return // A caller's cancel needs no deadline.
	case time.Until(rec.renewedUntil) > o.Skew:
		o.Reportf(CallersWin, "a cancel of %s began %s before its acknowledged renewal ends", name, time.Until(rec.renewedUntil))
	case blocked != "":
		o.Reportf(NeverEarly, "a cancel of %s began %s", name, blocked)
	case rec.terms.Durable || rec.terms.Shadow:
		o.Reportf(NeverEarly, "a cancel of %s began under a durable or shadow policy", name)
	default:
		if why := o.whyNotYet(s.attempt, s.reading); why != "" {
			o.Reportf(NeverEarly, "a cancel of %s began before its deadline: %s", name, why)
		}
	}
}

// CancelSent checks a CancelTask that a sweeper is sending.
func (o *Oracle) CancelSent(s *Session) {
	a, name := s.attempt, s.Task.Name
	if a == nil || a.sent {
		o.Reportf(CallersWin, "CancelTask was sent for %s with no attempt committed, so no caller could have stopped it", name)
		return
	}
	reading, blocked := s.reading, o.stillBlocked(s.Task, a.blockers)
	a.sent, a.runningAtSend, s.beforeCancel = true, reading != nil, reading
	if time.Since(s.replied) > maxLookAge {
		reading = nil
	}
	switch rec := a.record; {
	case rec.view.CancelAttempts != a.number:
		o.Reportf(CallersWin, "CancelTask was sent for %s after another sweeper had taken it over", name)
	case a.byCaller:
		return // A caller's cancel needs no deadline.
	case time.Until(rec.renewedUntil) > o.Skew:
		o.Reportf(CallersWin, "CancelTask was sent for %s %s before its acknowledged renewal ends", name, time.Until(rec.renewedUntil))
	case rec.view.Phase == api.PhaseWatching && !rec.removed:
		o.Reportf(CallersWin, "CancelTask was sent for %s after its cancel was withdrawn, when it could be renewed again", name)
	case rec.terms.Durable || rec.terms.Shadow:
		o.Reportf(CallersWin, "CancelTask was sent for %s after it was moved to a durable or shadow policy", name)
	case blocked != "" && !rec.cancelRequested:
		o.Reportf(CallersWin, "CancelTask was sent for %s after a slow commit, %s", name, blocked)
	default:
		if why := o.whyNotYet(a, reading); why != "" {
			o.Reportf(NeverEarly, "CancelTask was sent for %s with no cause: %s", name, why)
		}
	}
}

// whyNotYet returns why no clock may cancel the task now, or "" if one may.
func (o *Oracle) whyNotYet(a *attempt, reading *Reading) string {
	rec, t := a.record, a.record.terms
	var reasons []string
	for _, name := range policy.Clocks() {
		rule, runs := t.rule(name)
		if !runs || !endsInCancel(rule) {
			continue
		}
		var shows time.Duration
		switch {
		case name == policy.TTL:
			shows = time.Since(t.createdAt)
		case name == policy.Orphaned:
			shows, runs = rec.orphanedFor()
		case reading == nil:
			reasons = append(reasons, fmt.Sprintf("%s has no fresh look", name))
			continue
		default:
			shows, runs = rec.task.clock(name, reading, a.blockers.lastEvent, o.Timeout+o.Skew)
		}
		if !runs {
			continue
		}
		why := o.whyStepsRemain(rec, name, rule, shows)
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

func (o *Oracle) whyStepsRemain(rec *record, name policy.Clock, rule policy.Rule, shows time.Duration) string {
	limit := time.Duration(rule.Limit)
	for _, step := range rule.Then {
		grant := time.Duration(step.Grant)
		switch escalatedAt, ok := rec.firstEscalated[name]; {
		case step.Action == policy.Renew && rec.task.longestUnchanged()+o.Timeout+o.Skew < grant:
			limit += grant
		case step.Action == policy.Escalate && (!ok || time.Since(escalatedAt)+o.Skew < grant):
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

// Overdue returns how long ago useby should have sent a cancel that it has not sent. It
// applies only to the simple case: a ttl that cancels, where no caller has changed the task or
// paused its agent.
func (o *Oracle) Overdue(t *Task) (late time.Duration, applies bool) {
	rec := t.record
	if rec == nil || rec.removed || rec.changedByCaller || t.duplicate != nil || o.pauses[t.Agent].ever || rec.terms.Durable || rec.terms.Shadow {
		return 0, false
	}
	rule, runs := rec.terms.rule(policy.TTL)
	if !runs || rule.Then[0].Action != policy.Cancel || !t.Running() || t.Cancels > 0 {
		return 0, false
	}
	registered := rec.events[rec.eventID(1)].At
	return min(time.Since(rec.terms.createdAt)-time.Duration(rule.Limit), time.Since(registered)), true
}
