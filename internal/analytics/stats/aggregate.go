package stats

import (
	"hash/maphash"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// fold is a logscan.Sink whose result does not depend on the order of the rows.
// It knows ids by their 64-bit hashes: among ten million, two collide in one run
// of 400,000, and then one row is missed.
type fold struct {
	seed maphash.Seed
	// counted holds only the rows that add to a count. The rest can be taken twice.
	counted map[uint64]struct{}
	trails  map[uint64]trail
	steps   map[step]*Revision
	doubts  doubts

	groups    map[[2]string]*Group
	numbers   map[[3]string]int32
	revisions []*Revision
	// limits holds the limits column, parsed, as most tasks have the same.
	limits map[string]map[policy.Clock]int64

	minutes  map[int64]*Outcomes
	renewals map[Renewal]*int
}

// trail is what is kept of each task. It holds no pointer, so that the garbage
// collector need not visit a million of them.
type trail struct {
	// created and revision are from the row at latest, and stay from the change of
	// state at changed.
	created, latest, changed int64
	revision                 int32
	stay                     clock
	marks                    mark
}

type mark uint8

const (
	closed mark = 1 << iota
	completed
	asked
	refused
	waited
)

// count is one if the trail has a mark, and otherwise zero.
func (t trail) count(m mark) int { return min(int(t.marks&m), 1) }

// step is a kind of step that a clock took for a task, once or more.
type step struct {
	task   uint64
	clock  clock
	cancel bool
}

func newFold() *fold {
	return &fold{
		seed: maphash.MakeSeed(), counted: map[uint64]struct{}{}, trails: map[uint64]trail{}, steps: map[step]*Revision{},
		groups: map[[2]string]*Group{}, numbers: map[[3]string]int32{}, limits: map[string]map[policy.Clock]int64{},
		minutes: map[int64]*Outcomes{}, renewals: map[Renewal]*int{},
	}
}

// first reports whether this is the first row of its log with that event_id.
func (f *fold) first(eventID string, outcome bool) bool {
	key := maphash.String(f.seed, eventID)
	if outcome {
		key = ^key
	}
	before := len(f.counted)
	f.counted[key] = struct{}{}
	return len(f.counted) > before
}

// revision returns the number of a row's revision.
func (f *fold) revision(s *eventlog.Subject) int32 {
	if n, known := f.numbers[[3]string{s.Agent, s.Policy, s.PolicyRevision}]; known {
		return n
	}
	agent, name, hash := strings.Clone(s.Agent), strings.Clone(s.Policy), strings.Clone(s.PolicyRevision)
	g := f.groups[[2]string{agent, name}]
	if g == nil {
		g = &Group{Agent: agent, Policy: name}
		f.groups[[2]string{agent, name}] = g
	}
	r, n := &Revision{Hash: hash, group: g}, int32(len(f.revisions))
	g.Revisions, f.revisions, f.numbers[[3]string{agent, name, hash}] = append(g.Revisions, r), append(f.revisions, r), n
	return n
}

// follow returns a task's trail, brought up to a row. The caller stores it again.
// A released task can be registered anew, so the latest row says if it is open.
func (f *fold) follow(s *eventlog.Subject, times logscan.Times, closes bool) (key uint64, t trail, r *Revision) {
	key, n := maphash.String(f.seed, s.ID), f.revision(s)
	t, known := f.trails[key]
	if !known {
		t.stay = noClock
	}
	if !known || times.At > t.latest || times.At == t.latest && closes {
		t.created, t.latest, t.revision = times.Created, times.At, n
		t.marks = t.marks&^closed | when(closes, closed)
	}
	r = f.revisions[n]
	r.newest = max(r.newest, times.Created)
	return key, t, r
}

func when(applies bool, m mark) mark {
	if applies {
		return m
	}
	return 0
}

// Outcome implements logscan.Sink.
func (f *fold) Outcome(row *eventlog.Outcome, times logscan.Times) {
	if !f.first(row.EventID, true) {
		return
	}
	key, t, r := f.follow(&row.Subject, times, true)
	t.marks |= when(row.State == api.StateCompleted, completed) | when(row.CancelAttempts > 0, asked) |
		when(row.Refusals > 0, asked|refused) | when(row.InputWaitMs+row.AuthWaitMs > 0, waited)
	f.trails[key] = t
	if doubtful(row) {
		f.doubts.hold(doubt{task: key, revision: r, created: times.Created, closed: times.At, row: *row})
	} else {
		f.countOutcome(row, r, times.At)
	}
}

func (f *fold) countOutcome(row *eventlog.Outcome, r *Revision, closed int64) {
	minute := closed / time.Minute.Milliseconds()
	if f.minutes[minute] == nil {
		f.minutes[minute] = new(Outcomes)
	}
	f.minutes[minute].count(row.Outcome, row.State)

	expired := noClock
	if row.Outcome == api.OutcomeExpired {
		expired = indexOf(row.Clock)
	}
	r.countOutcome(row, expired)
	r.group.countOutcome(row)
	r.group.readOutcome(row, expired)
}

func (r *Revision) countOutcome(row *eventlog.Outcome, expired clock) {
	r.Closed++
	r.Shadow = r.Shadow || row.Shadow
	if row.State == api.StateCompleted && !row.Late {
		r.InTime++
	}
	if row.LimitMs != nil && (expired != noClock || row.Clock == "") {
		r.clocks[max(expired, ttl)].sawLimit(*row.LimitMs)
	}
	if expired == noClock {
		return
	}
	r.clocks[expired].Expired++
	if (expired == ttl || expired == working) && progressing(row) {
		r.clocks[expired].Progressing++
	}
}

func (g *Group) countOutcome(row *eventlog.Outcome) {
	g.Outcomes.count(row.Outcome, row.State)
	if row.Adopted {
		g.Adopted++
	}
	if row.CancelLagMs != nil {
		g.Lags = append(g.Lags, *row.CancelLagMs)
	}
	if row.Late && row.LimitMs != nil {
		g.Late = append(g.Late, max(row.DurationMs-*row.LimitMs, 0))
	} else if row.Late {
		g.Late = append(g.Late, 0)
	}
}

func (c *Clock) sawLimit(limit int64) {
	if c.limits == nil {
		c.limits = map[int64]int{}
	}
	c.limits[limit]++
}

// Event implements logscan.Sink.
func (f *fold) Event(row *eventlog.Event, times logscan.Times) {
	key, t, r := f.follow(&row.Subject, times, row.Type == api.EventClosed)
	switch c := indexOf(row.Clock); row.Type {
	case api.EventRegistered, api.EventReapplied:
		f.noteLimits(r, row.Limits)
		if row.OwnTTL {
			r.clocks[ttl].own++
		}
		if row.Type == api.EventRegistered && times.At > t.changed {
			t.changed, t.stay = times.At, noClock
		}
	case api.EventStateChanged:
		stay := stayClock(row.State)
		if times.At > t.changed || times.At == t.changed && stay > t.stay {
			t.changed, t.stay = times.At, stay
		}
		t.marks |= when(stay.waits(), waited)
	case api.EventCancelRequested, api.EventCancelWithdrawn:
		withdrawn := row.Type == api.EventCancelWithdrawn
		t.marks |= when(!withdrawn, asked)
		f.doubts.cancels = append(f.doubts.cancels, cancelEvent{task: key, at: times.At, clock: c, withdrawn: withdrawn})
	case api.EventCancelRefused:
		t.marks |= asked | refused
	case api.EventWouldCancel, api.EventEscalated:
		if c != noClock {
			f.steps[step{key, c, row.Type == api.EventWouldCancel}] = r
		}
	case api.EventRenewed:
		f.countRenewal(row, r.group)
	}
	if c := stayClock(row.PreviousState); c != noClock && row.StayedMs != nil && f.first(row.EventID, false) {
		t.marks |= when(c.waits(), waited)
		r.clocks[c].Settled++
		r.group.readStay(row, c)
	}
	f.trails[key] = t
}

func (f *fold) noteLimits(r *Revision, column string) {
	const mostKept = 1000
	limits, parsed := f.limits[column]
	if !parsed && json.Unmarshal([]byte(column), &limits) == nil && len(f.limits) < mostKept {
		f.limits[strings.Clone(column)] = limits
	}
	for name, limit := range limits {
		if c := indexOf(name); c != noClock {
			r.clocks[c].sawLimit(limit)
			r.clocks[c].given++
		}
	}
}

func (f *fold) countRenewal(row *eventlog.Event, g *Group) {
	if !f.first(row.EventID, false) {
		return
	}
	count := f.renewals[Renewal{g.Agent, row.Clock, row.Reason}]
	if count == nil {
		count = new(int)
		f.renewals[Renewal{g.Agent, policy.Clock(strings.Clone(string(row.Clock))), strings.Clone(row.Reason)}] = count
	}
	*count++
}
