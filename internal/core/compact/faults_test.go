package compact

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"time"
)

// atEveryStep plays a story of four runs: merging, deleting, and both again for a late row. It
// does so once for each call to the bucket, and calls interfere at that call. If that returns an
// error, every later call of the run fails too.
func atEveryStep(t *testing.T, interfere func(*fixture) error) {
	for target, steps := 0, 1; target < steps; target++ {
		f := newFixture(t).recordDays()
		steps = 0
		for i, wait := range []time.Duration{0, Grace, day, Grace} {
			if f.now = f.now.Add(wait); i == 2 {
				f.record(monday, 5, row(1), row(999))
			}
			var crash error
			_, err := f.runOn(t.Context(), hooked{f, func(string) error {
				if steps++; steps-1 == target {
					crash = interfere(f)
				}
				return crash
			}})
			if !errors.Is(err, crash) {
				t.Fatalf("at step %d: got %v, want %v", target, err, crash)
			}
			f.wantEveryRow()
		}
		f.runForDays(2)
		if f.wantCompact(); t.Failed() || len(f.keys("")) > 8 {
			t.Fatalf("at step %d: left %q", target, f.keys(""))
		}
	}
}

func TestACrashAtEveryStep(t *testing.T) {
	t.Parallel()
	atEveryStep(t, func(*fixture) error { return errors.New("crashed") })
}

func TestASecondCompactorAtEveryStep(t *testing.T) {
	t.Parallel()
	atEveryStep(t, func(f *fixture) error {
		f.runAfter(0)
		return nil
	})
}

// The first compactor wakes with a listing, a proof or progress that is days old, while another
// version has cut the files differently.
func TestAFreezeAtEveryStep(t *testing.T) {
	t.Parallel()
	atEveryStep(t, func(f *fixture) error {
		f.limits.Rows++
		f.record(monday, 7, row(2), row(998))
		f.runForDays(2)
		f.limits.Rows--
		return nil
	})
}

// deadline is a context that reaches its deadline when it is cancelled.
type deadline struct{ context.Context }

func (d deadline) Err() error {
	if d.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

// runFor runs the compactor until it has made so many calls.
func (f *fixture) runFor(calls int) (Result, error) {
	ctx, expire := context.WithCancel(f.Context())
	defer expire()
	return f.runOn(deadline{ctx}, hooked{f, func(call string) error {
		if call != "done" {
			calls--
		}
		if calls < 0 {
			expire()
		}
		return deadline{ctx}.Err()
	}})
}

func TestWorkResumesAfterTheTimeLimit(t *testing.T) {
	f := newFixture(t)
	for i := range 80 {
		f.record(monday, i, row(i))
	}
	for _, wait := range []time.Duration{0, Grace} {
		f.now = f.now.Add(wait)
		runs := 0
		for result := (Result{Unfinished: true}); result.Unfinished; runs++ {
			var err error
			if result, err = f.runFor(30); err != nil || runs > 20 {
				t.Fatalf("run %d: got %+v and %v", runs, result, err)
			}
		}
		if runs < 3 {
			t.Errorf("the time limit stopped only %d runs", runs-1)
		}
	}
	if f.wantCompact(); len(f.keys(monday)) != 10 {
		t.Errorf("left %q", f.keys(monday))
	}
}

func TestARunThatGetsNowhereFails(t *testing.T) {
	if _, err := newFixture(t).recordDays().runFor(4); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatCannotBeDeletedStopsNothingElse(t *testing.T) {
	f := newFixture(t).recordDays()
	f.runAfter(0)
	stuck := f.keys(monday)[0]
	f.record("events/dt=2026-03-04/", 1, row(1))
	f.record("events/dt=2026-03-04/", 2, row(2))
	f.now = f.now.Add(day)
	result, err := f.runOn(t.Context(), hooked{f, func(call string) error {
		if call == "delete "+stuck {
			return fmt.Errorf("%s is locked", stuck)
		}
		return nil
	}})
	if !strings.Contains(fmt.Sprint(err), stuck) || result != (Result{Written: 1, Deleted: 15, Waiting: 2}) {
		t.Errorf("got %+v and %v", result, err)
	}
	f.runForDays(1)
	f.wantCompact()
}

func TestRefusedDeletionsAreRetriedLessAndLess(t *testing.T) {
	f := newFixture(t).recordDays()
	f.runAfter(0)
	stuck, attempts := f.keys(monday)[0], 0
	f.now = f.now.Add(Grace)
	for range 2 * day / Interval {
		f.now = f.now.Add(Interval)
		_, err := f.runOn(t.Context(), hooked{f, func(call string) error {
			if call != "delete "+stuck {
				return nil
			}
			attempts++
			return errors.New("access denied")
		}})
		if err == nil {
			t.Fatal("a run reported no error, which would clear the alarm")
		}
	}
	if attempts != 6 {
		t.Errorf("%d attempts in two days", attempts)
	}
	f.runForDays(1)
	f.wantCompact()
}

func TestAReadOnlyDayHoldsUpNoOther(t *testing.T) {
	f := newFixture(t).recordDays()
	before := len(f.keys(monday))
	result, err := f.runOn(t.Context(), hooked{f, func(call string) error {
		if strings.HasPrefix(call, "put "+monday) {
			return fs.ErrPermission
		}
		return nil
	}})
	if err != nil || result.Written != 3 || len(f.keys(monday)) != before || !strings.Contains(f.log.String(), monday) {
		t.Errorf("got %+v and %v, and the log is:\n%s", result, err, &f.log)
	}
	f.runForDays(2)
	f.wantCompact()
}
