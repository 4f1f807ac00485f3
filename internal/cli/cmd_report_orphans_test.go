package cli

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/analytics/report"
	"github.com/useby/useby/internal/core/compact"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/internal/local/logfolder"
	"github.com/useby/useby/internal/testkit/fakelogs"
	"github.com/useby/useby/internal/testkit/tasktest"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// orphan is a task whose parent fails when the task is age old. useby acts lag after that. If
// the task is not cancelled, it completes.
type orphan struct {
	agent, policyName string
	policy            policy.Policy
	// waits makes it wait for an answer instead of working.
	waits    bool
	age, lag time.Duration
}

// play runs the nth such task through the real rules, and returns its closed record.
func (o orphan) play(t *testing.T, n int) *task.Record {
	t.Helper()
	start := func(reg api.Registration) *task.Record {
		r, err := task.New(reg, o.policy, "", fmt.Sprintf("%s%s%d", o.agent, o.policyName, n), fakelogs.Start)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	look := func(age time.Duration, state api.State) task.Look {
		at := task.At(fakelogs.Start.Add(age))
		return task.Look{Began: at, At: at, Snapshot: task.Snapshot{State: state}}
	}
	facts, state := task.Facts{Lease: task.Minute}, api.StateWorking
	if o.waits {
		state = api.StateInputRequired
	}
	parent := start(api.Registration{Agent: "planner", TaskID: "plan", Policy: o.policyName})
	tasktest.Sweep(parent, look(o.age, api.StateFailed), facts)
	r := start(api.Registration{Agent: o.agent, TaskID: fmt.Sprint("orphan-", n), Policy: o.policyName, Parent: &api.Parent{Agent: "planner", TaskID: "plan"}})
	tasktest.Sweep(r, look(0, state), facts)

	last := look(o.age+o.lag+time.Duration(o.policy.Clocks[policy.Orphaned].Limit), state)
	r.NoteParent(parent, last.At)
	if tasktest.Sweep(r, last, facts) == task.Save {
		tasktest.Sweep(r, look(time.Hour, api.StateCompleted), facts)
	} else {
		reply := last
		reply.State = api.StateCanceled
		r.Settle(task.Attempt{Before: last, Reply: &reply})
	}
	return r
}

// logOrphans adds the rows of n orphans to a data folder.
func logOrphans(t *testing.T, dir string, n int, o orphan) {
	t.Helper()
	var changes []store.Change
	for i := range n {
		r := o.play(t, i)
		changes = append(changes, store.Change{Record: r, Events: taskview.Of(r).History})
	}
	if err := eventlog.Write(t.Context(), logfolder.Bucket(dir), changes); err != nil {
		t.Fatal(err)
	}
}

// outcomeRows returns a data folder's outcomes, by useby's id.
func outcomeRows(t *testing.T, dir string) map[string]eventlog.Outcome {
	t.Helper()
	byID := map[string]eventlog.Outcome{}
	paths, _ := filepath.Glob(filepath.Join(dir, eventlog.Outcomes, "*", "*"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		rows, err := eventlog.ReadRows[eventlog.Outcome](bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			byID[row.ID] = row
		}
	}
	return byID
}

func TestTheReportCountsOrphans(t *testing.T) {
	dir, page := writeLogs(t, fakelogs.Workload(1, 30)), filepath.Join(t.TempDir(), "report.html")
	if out := execute(t, nil, "report", "--from", dir).want(0).out; strings.Contains(out, "rphan") {
		t.Errorf("with no orphans:\n%s", out)
	}
	logOrphans(t, dir, 40, orphan{agent: "scout", policyName: "open", policy: policy.New(nil), age: time.Second})
	logOrphans(t, dir, 3, orphan{agent: "probe", policyName: "trial", policy: fakelogs.InShadow(policy.New(nil)), age: time.Second})

	const want = "Orphans stopped: 40, counted as expired. Orphans that would have been stopped without shadow: 3."
	if out := execute(t, nil, "report", "--from", dir, "--html", page).want(0, want).out; strings.Contains(out, "orphaned clock") {
		t.Errorf("stopping orphans is shown as a problem:\n%s", out)
	}
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), want) {
		t.Errorf("the page does not count them: %v", err)
	}
	r := decode[report.Report](execute(t, nil, "report", "--from", dir, "--json").want(0, `"stopped": 40`, `"wouldStop": 3`))
	if g := r.Groups[0]; r.Total.Orphans != (report.Orphans{Stopped: 40, WouldStop: 3}) || g.Orphans.Stopped != 40 || g.Expired != 40 || g.ExpiredBy[policy.Orphaned] != 40 {
		t.Errorf("got %+v, and %+v", r.Total, g)
	}
}

func TestCompactionKeepsParents(t *testing.T) {
	dir := t.TempDir()
	for _, agent := range []string{"quotes", "scout"} {
		logOrphans(t, dir, 2, orphan{agent: agent, policyName: "open", policy: policy.New(nil), age: time.Second})
	}
	before, compactor := outcomeRows(t, dir), compact.New(logfolder.Bucket(dir), slog.New(slog.DiscardHandler))
	for range 2 { // The first run merges, and the second deletes.
		if _, err := compactor.Run(t.Context(), time.Now().Add(compact.Grace+time.Minute)); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := filepath.Glob(filepath.Join(dir, eventlog.Outcomes, "*", "*"))
	after := outcomeRows(t, dir)
	if len(files) != 1 || !reflect.DeepEqual(after, before) || after[task.ID("scout", "", "orphan-1")].OrphanedBy == "" {
		t.Errorf("%q hold %+v, want %+v", files, after, before)
	}
}

func TestOrphansAreNoEvidenceAboutAnotherClock(t *testing.T) {
	// The policy has the name of a built-in one, which the YAML would write out whole.
	const name = "default"
	withOrphaned := func(p policy.Policy) policy.Policy {
		p.Clocks[policy.Orphaned] = policy.Rule{Limit: policy.Duration(time.Millisecond), Then: []policy.Step{{Action: policy.Cancel}}}
		return p
	}
	for kind, c := range map[string]struct {
		clock         policy.Clock
		state         api.State
		median, limit time.Duration
		finding       advice.Kind
	}{
		"a ttl that cancels":  {policy.TTL, api.StateWorking, time.Minute, 4 * time.Minute, advice.InTime},
		"a needless ttl":      {policy.TTL, api.StateWorking, time.Second, time.Hour, advice.Needless},
		"a wait that is long": {policy.InputRequired, api.StateInputRequired, time.Minute, 4 * time.Minute, advice.Costs},
	} {
		t.Run(kind, func(t *testing.T) {
			p, stage, dice := withOrphaned(fakelogs.Cancelling(c.clock, c.limit)), new(fakelogs.Generator), fakelogs.NewRandom(3)
			for range 400 {
				stage.Run(fakelogs.Script{Agent: "quotes", PolicyName: name, Policy: p, Periods: []fakelogs.Period{{State: c.state, For: dice.LogNormal(c.median, 0.7)}}})
			}
			dir := writeLogs(t, stage)
			advise := func() adviceView {
				return decode[adviceView](execute(t, nil, "advise", "--from", dir, "--json").want(0))
			}
			before := advise()
			// They are cut short before any other task ends, so they cannot move the curve either.
			logOrphans(t, dir, 500, orphan{agent: "quotes", policyName: name, policy: p, waits: c.state == api.StateInputRequired, age: time.Millisecond, lag: 5 * time.Millisecond})
			after := advise()

			if len(after.Advice) != len(before.Advice) || after.YAML != before.YAML || strings.Contains(after.YAML, "orphaned") {
				t.Fatalf("the advice was %+v, and is %+v", before, after)
			}
			if last := after.Advice[len(after.Advice)-1]; last.Clock != c.clock || !last.Has(c.finding) {
				t.Errorf("the case shows too little: %+v", last)
			}
			for i, want := range before.Advice {
				want.Samples, want.Censored = want.Samples+500, want.Censored+500
				if got := after.Advice[i]; !reflect.DeepEqual(got, want) {
					t.Errorf("got  %+v\nwant %+v", got, want)
				}
			}
		})
	}
}

func TestOrphansAreNoReasonToTryShadow(t *testing.T) {
	dir := t.TempDir()
	logOrphans(t, dir, 40, orphan{agent: "scout", policyName: "open", policy: fakelogs.Cancelling(policy.TTL, time.Hour), age: time.Second})
	if out := execute(t, nil, "advise", "--from", dir).want(0, "No clock is cancelling slow ones").out; strings.Contains(out, "set shadow") {
		t.Errorf("got:\n%s", out)
	}
}
