package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// Scan is as the index of children is on AWS, where it can be behind or fail.
func (f *fixture) Scan(ctx context.Context, scope store.Scope, after string, limit int) (store.Page, error) {
	switch f.index {
	case "stale":
		return store.Page{}, nil
	case "failing":
		return store.Page{}, errors.New("the index is being built")
	}
	return f.Store.Scan(ctx, scope, after, limit)
}

func (f *fixture) registerChildren(parent string, taskIDs ...string) (ids []string) {
	f.Helper()
	var regs []api.Registration
	for _, taskID := range taskIDs {
		regs = append(regs, api.Registration{Agent: "a", TaskID: taskID, Policy: "distant", Parent: &api.Parent{Agent: "a", TaskID: parent}})
	}
	for _, result := range f.control.RegisterAll(f.Context(), regs) {
		f.check(result.Err)
		ids = append(ids, result.Task.ID)
	}
	return ids
}

// deliver hands over, twice each, the wake-ups that fall due within this time.
func (f *fixture) deliver(within time.Duration) {
	f.Helper()
	for end := f.Now().Add(within); len(f.wakeups) > 0; {
		next := slices.MinFunc(f.wakeups, func(a, b store.Wakeup) int { return int(a.Due - b.Due) })
		if next.Due.Std().After(end) {
			return
		}
		f.wakeups = slices.DeleteFunc(f.wakeups, func(w store.Wakeup) bool { return w == next })
		f.check(f.SleepUntil(f.Context(), next.Due.Std()))
		f.check(errors.Join(f.sweeper.Wake(f.Context(), next), f.sweeper.Wake(f.Context(), next)))
	}
}

// family registers a task and its children, and lets them have their first looks. The next are an hour away.
func (f *fixture) family(children ...string) (top string, ids []string) {
	f.Helper()
	ids, top = f.registerChildren("top", children...), f.register("top", "distant")
	f.deliver(time.Minute)
	return top, ids
}

func (f *fixture) cancelNow(id string) {
	f.Helper()
	_, err := f.control.Cancel(f.Context(), id, "")
	f.check(err)
	f.wakeLast()
}

func (f *fixture) wantStoppedBy(ancestor string, ids ...string) {
	f.Helper()
	for _, id := range ids {
		if t := f.task(id); t.Outcome != api.OutcomeExpired || t.Clock != policy.Orphaned || t.OrphanedBy != ancestor {
			f.Fatalf("%s has outcome %q and clock %q, and was orphaned by %q; want it stopped by %s", t.TaskID, t.Outcome, t.Clock, t.OrphanedBy, ancestor)
		}
	}
}

func (f *fixture) wantNothingDue() {
	f.Helper()
	for id, err := range f.Due(f.Context(), 1<<60) {
		f.check(err)
		f.Errorf("%s is still due", f.task(id).TaskID)
	}
}

func TestAStopReachesEveryPageAndLevelAtOnce(t *testing.T) {
	f := newFixture(t)
	var names []string
	for i := range 260 {
		names = append(names, fmt.Sprint("child-", i))
	}
	below := f.registerChildren("child-7", "grandchild")
	top, children := f.family(names...)
	f.cancelNow(top)
	if next := f.task(top).NextLookAt; !next.IsZero() {
		t.Errorf("a closed task shows a next look, at %s", next)
	}
	f.deliver(time.Second)
	f.wantStoppedBy(top, append(children, below...)...)
	f.wantNothingDue()
	if want := 1 + len(children) + len(below); len(f.whys) != want {
		t.Errorf("%d cancels were sent, want %d", len(f.whys), want)
	}
}

func TestTheScheduledSweepCarriesACascadeWhoseWakeupsAreLost(t *testing.T) {
	f := newFixture(t)
	top, children := f.family("child")
	f.cancelNow(top)
	for range 2 {
		f.pass(time.Minute)
		_, err := f.sweeper.RunScheduled(t.Context(), 0)
		f.check(err)
	}
	f.wantStoppedBy(top, children...)
	f.wantNothingDue()
}

func TestARestartRestoresACascadesWakeup(t *testing.T) {
	f := newFixture(t)
	top, children := f.family("child")
	f.cancelNow(top)
	f.wakeups = nil
	f.check(f.sweeper.RestoreWakeups(t.Context()))
	f.deliver(time.Second)
	f.wantStoppedBy(top, children...)
}

func TestAFailingIndexDelaysOnlyTheCascade(t *testing.T) {
	f := newFixture(t)
	top, children := f.family("child")
	f.index = "failing"
	f.cancelNow(top)
	f.deliver(10 * time.Second)
	if parent, child := f.task(top), f.task(children[0]); parent.Outcome != api.OutcomeCanceled || child.Phase != api.PhaseWatching {
		t.Fatalf("the parent's outcome is %q, and its child is %s", parent.Outcome, child.Phase)
	}
	f.index = ""
	f.deliver(time.Minute)
	f.wantStoppedBy(top, children...)
	f.wantNothingDue()
}

func TestAChildThatTheIndexMissedIsStoppedAtItsNextLook(t *testing.T) {
	f := newFixture(t)
	top, children := f.family("child")
	f.index = "stale"
	f.cancelNow(top)
	f.pass(time.Hour)
	_, err := f.sweeper.RunScheduled(t.Context(), 0)
	f.check(err)
	f.wantStoppedBy(top, children...)
}

func TestALateChildIsStoppedAtOnce(t *testing.T) {
	f := newFixture(t)
	top, _ := f.family()
	f.cancelNow(top)
	f.wantNothingDue()
	late := f.registerChildren("top", "late")
	f.deliver(0)
	f.wantStoppedBy(top, late...)
}

func TestACycleEnds(t *testing.T) {
	f := newFixture(t)
	ring := slices.Concat(f.registerChildren("b", "a"), f.registerChildren("a", "b"))
	own := f.registerChildren("own", "own")[0]
	f.deliver(time.Minute)
	if len(f.whys) > 0 {
		t.Fatalf("a cycle alone caused cancels: %v", f.whys)
	}
	f.cancelNow(ring[0])
	f.cancelNow(own)
	f.deliver(time.Second)
	f.wantStoppedBy(ring[0], ring[1])
	f.wantNothingDue()
}

func TestAParentThatCannotBeReadHoldsUpNoOtherClock(t *testing.T) {
	f := newFixture(t)
	f.failedReads = 1
	child := f.control.Register(t.Context(), api.Registration{Agent: "a", TaskID: "child", Policy: "brief", Parent: &api.Parent{Agent: "a", TaskID: "top"}})
	f.check(child.Err)
	f.unreadable = child.Task.Parent.ID
	f.deliver(2 * time.Second)
	f.want(child.Task.ID, api.PhaseClosed, api.OutcomeExpired, "[look cancel]")
}

func TestALateLinkThatTheIndexMissedGetsAnEarlyLook(t *testing.T) {
	f := newFixture(t)
	began, child := f.Now().Add(-time.Second), f.register("child", "distant")
	top, _ := f.family()
	f.check(f.control.Register(t.Context(), api.Registration{
		Agent: "a", TaskID: "child", Policy: "distant", Once: true, CreatedAt: began, Parent: &api.Parent{Agent: "a", TaskID: "top"},
	}).Err)
	f.index = "stale"
	f.cancelNow(top)
	f.deliver(5 * time.Second)
	f.wantStoppedBy(top, child)
}
