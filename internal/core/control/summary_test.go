package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/internal/testkit/simulation/memstore"
	"github.com/useby/useby/internal/testkit/tasktest"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const summaryConfig = `
agents:
  a: {url: 'https://a.example.com'}
  b: {url: 'https://b.example.com', callers: [owner]}
policies:
  cancels: {clocks: {ttl: {limit: 30m, then: [cancel]}}}
  warns: {clocks: {ttl: {limit: 30m, then: [escalate: 20m, cancel]}}}
  idles: {clocks: {idle: {limit: 4m, then: [cancel]}, working: {limit: 3m, then: [renew: 1m, cancel]}}}
  waits: {durable: true, clocks: {ttl: {limit: 30m, then: [escalate]}}}`

// summaryFixture is a Control, its clock, and a wrapper of its store.
type summaryFixture struct {
	testing.TB
	store.Store
	wallclock.System
	control *Control
	now     task.Time
	logged  strings.Builder
	// afterBatch is called with each page that GetAll is about to return.
	afterBatch func(*store.Page)
	// afterEntry is called with each entry that Soonest has yielded.
	afterEntry func(store.Entry)
}

func newSummaryFixture(t testing.TB, s store.Store) *summaryFixture {
	f := &summaryFixture{
		TB: t, Store: s, now: task.At(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
		afterBatch: func(*store.Page) {}, afterEntry: func(store.Entry) {},
	}
	cfg, err := config.Parse("useby.yaml", []byte(summaryConfig))
	f.check(err)
	log := slog.New(slog.NewTextHandler(&f.logged, nil))
	f.control = New(cfg, store.NewTasks(f, noWakeups{}, f, log), f, log).For("owner")
	return f
}

func (f *summaryFixture) Now() time.Time { return f.now.Std() }

func (f *summaryFixture) GetAll(ctx context.Context, ids []string) (store.Page, error) {
	page, err := f.Store.GetAll(ctx, ids)
	f.afterBatch(&page)
	return page, err
}

func (f *summaryFixture) Soonest(ctx context.Context) iter.Seq2[store.Entry, error] {
	return func(yield func(store.Entry, error) bool) {
		for entry, err := range f.Store.Soonest(ctx) {
			if !yield(entry, err) {
				return
			}
			f.afterEntry(entry)
		}
	}
}

func (f *summaryFixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *summaryFixture) want(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("%s = %v, want %v", what, got, want)
	}
}

// add saves a task that was registered some time ago, after making changes to it.
func (f *summaryFixture) add(reg api.Registration, ago task.Duration, changes ...func(*task.Record)) *task.Record {
	p, err := f.control.policyFor(reg.Agent, reg.Policy)
	f.check(err)
	r, err := task.New(reg, p, "owner", reg.TaskID, f.now.Add(-ago).Std())
	f.check(err)
	for _, change := range changes {
		change(r)
	}
	f.check(f.control.tasks.Save(f.Context(), r))
	return r
}

// addMany adds n tasks, named by number, each of which is a millisecond younger than the last.
func (f *summaryFixture) addMany(n int, reg api.Registration, changes ...func(*task.Record)) {
	for i := range n {
		reg.TaskID = strconv.Itoa(i)
		f.add(reg, task.Duration(n-i), changes...)
	}
}

func (f *summaryFixture) summary(q api.SummaryQuery) api.Summary {
	f.Helper()
	summary, err := f.control.Summary(f.Context(), q)
	f.check(err)
	return summary
}

func regOf(agent, policy, taskID string) api.Registration {
	return api.Registration{Agent: agent, Policy: policy, TaskID: taskID}
}

func seenWorking(at task.Time, facts task.Facts) func(*task.Record) {
	return func(r *task.Record) {
		tasktest.Sweep(r, task.Look{Began: at, At: at, Snapshot: task.Snapshot{State: api.StateWorking}}, facts)
	}
}

func releasedAt(at task.Time) func(*task.Record) {
	return func(r *task.Record) { r.Release(task.Request{At: at}) }
}

func taskIDs(tasks []api.Task) string {
	var ids []string
	for _, t := range tasks {
		ids = append(ids, t.TaskID)
	}
	return strings.Join(ids, " ")
}

func TestASummaryCountsAndOrdersOpenTasks(t *testing.T) {
	f := newSummaryFixture(t, memstore.New())
	look := seenWorking(f.now, task.Facts{Lease: task.Minute})
	f.add(regOf("a", "waits", "durable"), task.Hour, look)
	f.add(regOf("a", "cancels", "held"), task.Hour, seenWorking(f.now, task.Facts{Paused: true}))
	f.add(regOf("b", "cancels", "canceling"), task.Hour, look)
	f.add(regOf("a", "cancels", "later"), 0)
	f.add(regOf("b", "warns", "warned"), 31*task.Minute, look)
	f.add(regOf("a", "cancels", "soon"), 29*task.Minute, look)
	f.add(regOf("a", "cancels", "cascading"), 0, releasedAt(f.now), (*task.Record).BeginCascade)

	got := f.summary(api.SummaryQuery{})
	f.want("after a resume", taskIDs(got.Tasks), "held soon warned later canceling durable")
	f.want("held after a resume", got.Agents[0].Held, 0)

	if _, err := f.control.SetPaused(t.Context(), "a", true, ""); err != nil {
		t.Fatal(err)
	}
	got = f.summary(api.SummaryQuery{})
	f.want("tasks", taskIDs(got.Tasks), "warned canceling held soon later durable")
	f.want("attention", taskIDs(got.Attention), "warned durable")
	f.want("a task's history", got.Tasks[0].History, []api.Event{})
	got.Tasks, got.Attention = nil, nil
	f.want("the rest", got, api.Summary{At: f.Now(), Caller: "owner", Matches: 6, Read: 7, Agents: []api.AgentCounts{
		{Agent: "a", Tasks: 4, States: map[api.State]int{api.StateWorking: 3, api.StateUnknown: 1}, Attention: 1, Held: 1},
		{Agent: "b", Tasks: 2, States: map[api.State]int{api.StateWorking: 2}, Attention: 1, Canceling: 1},
	}})

	f.want("a page", taskIDs(f.summary(api.SummaryQuery{Offset: 1, Limit: 2}).Tasks), "canceling held")
	f.want("past the end", f.summary(api.SummaryQuery{Offset: 7}).Tasks, []api.Task{})
	f.want("by url", taskIDs(f.summary(api.SummaryQuery{Filter: api.Filter{Agent: "https://b.example.com"}}).Tasks), "warned canceling")
	f.control = f.control.For("stranger")
	got = f.summary(api.SummaryQuery{})
	f.want("a stranger's tasks", taskIDs(got.Tasks)+"; "+taskIDs(got.Attention), "held soon later durable; durable")
	f.want("a stranger's counts", []int{got.Matches, len(got.Agents)}, []int{4, 1})
}

func TestAnAgentThatIsDownDoesNotHideOtherCancels(t *testing.T) {
	f := newSummaryFixture(t, memstore.New())
	f.add(regOf("a", "cancels", "overdue"), task.Hour)
	f.add(regOf("a", "cancels", "later"), 0)
	f.add(regOf("b", "cancels", "soon"), 29*task.Minute)
	f.want("while it answers", taskIDs(f.summary(api.SummaryQuery{}).Tasks), "overdue soon later")

	note, err := store.ReadBackoff(t.Context(), f.control.tasks, "a")
	if err == nil {
		note.Value.Calls = store.Breaker{DownSince: f.now, FailedAt: f.now}
		err = note.Save(t.Context())
	}
	f.want("the error", err, nil)
	f.want("while it is down", taskIDs(f.summary(api.SummaryQuery{}).Tasks), "soon later overdue")
}

func TestASummaryReadsABoundedNumberOfTasks(t *testing.T) {
	const all = api.MaxSummaryReads + 1
	f := newSummaryFixture(t, memstore.New())
	child := regOf("a", "cancels", "")
	child.Parent = &api.Parent{Agent: "a", TaskID: "parent"}
	f.addMany(all, child)

	got := f.summary(api.SummaryQuery{Offset: 9000, Limit: 2})
	f.want("open", []any{got.Read, got.Matches, got.Truncated, got.CompleteUntil.IsZero()}, []any{all - 1, all - 1, true, false})
	f.want("how many are listed far down", len(got.Tasks), 2)

	_, err := f.control.Release(t.Context(), task.ID("a", "", "0"), "")
	f.check(err)
	got = f.summary(api.SummaryQuery{Offset: maxKeptRecords - 2, Limit: 4})
	f.want("at the limit", []any{got.Read, got.Truncated, got.CompleteUntil.IsZero()}, []any{all - 1, false, true})
	f.want("a page whose end was read again", taskIDs(got.Tasks), "199 200 201 202")

	got = f.summary(api.SummaryQuery{Filter: api.Filter{Parent: task.ID("a", "", "parent")}})
	f.want("children", []any{got.Read, got.Truncated, got.CompleteUntil}, []any{all - 1, true, got.At})

	f = newSummaryFixture(t, memstore.New())
	f.addMany(all, regOf("a", "cancels", ""), releasedAt(f.now))
	got = f.summary(api.SummaryQuery{Filter: api.Filter{Outcome: api.OutcomeReleased, Agent: "b"}})
	f.want("closed", []any{got.Read, got.Matches, got.Truncated, got.CompleteUntil.IsZero()}, []any{all - 1, 0, true, true})
}

func TestASlowIndexLeavesTimeForTheRecords(t *testing.T) {
	f := newSummaryFixture(t, memstore.New())
	f.addMany(1000, regOf("a", "cancels", ""))
	f.afterEntry = func(store.Entry) { f.now = f.now.Add(4) }
	got := f.summary(api.SummaryQuery{})
	f.want("read and truncated", []any{got.Read, got.Truncated}, []any{250, true})
}

// firstCancel sweeps a task that never changes whenever it is due, and returns the time of
// the first attempt to cancel it.
func firstCancel(r *task.Record, until task.Time) (at task.Time, canceled bool) {
	for r = r.Clone(); r.Open() && r.Due < until; {
		at = r.Due
		if seenWorking(at, task.Facts{Lease: task.Minute})(r); r.Counts.CancelAttempts > 0 {
			return at, true
		}
	}
	return 0, false
}

func TestNoUnreadTaskIsCancelledBeforeCompleteUntil(t *testing.T) {
	for seed := range uint64(30) {
		f, random := newSummaryFixture(t, memstore.New()), rand.New(rand.NewPCG(seed, 0))
		unread := map[string]*task.Record{}
		for i := range summaryBatch + 1 + random.IntN(600) {
			reg := regOf("a", []string{"cancels", "warns", "idles"}[random.IntN(3)], strconv.Itoa(i))
			reg.TTL = policy.Duration(time.Duration(1+random.IntN(600)) * time.Second)
			r := f.add(reg, task.Duration(random.IntN(1000*int(reg.TTL/policy.Duration(time.Second)))), func(r *task.Record) {
				for r.Due < f.now {
					seenWorking(r.Due, task.Facts{Paused: true})(r)
				}
			})
			if random.IntN(10) == 0 {
				r.WakeupFor = 0
				f.check(f.Save(t.Context(), r))
			}
			unread[r.ID] = r
		}
		f.afterBatch = func(page *store.Page) {
			f.now = f.now.Add(summaryTime)
			for _, r := range page.Records {
				delete(unread, r.ID)
				// The task moved after the index was read.
				r.Due, r.RenewedUntil = f.now.Add(task.Hour), f.now.Add(task.Hour)
			}
		}
		got := f.summary(api.SummaryQuery{})
		if got.Read != summaryBatch || !got.Truncated || got.CompleteUntil.IsZero() {
			t.Fatalf("seed %d: read %d, truncated %t, complete until %v", seed, got.Read, got.Truncated, got.CompleteUntil)
		}
		for _, r := range unread {
			if at, canceled := firstCancel(r, task.At(got.CompleteUntil)); canceled {
				t.Fatalf("seed %d: task %s is cancelled at %v, before %v", seed, r.TaskID, at.Std(), got.CompleteUntil)
			}
		}
	}
}

func TestATaskThatMovesDuringASummaryIsCountedOnce(t *testing.T) {
	file, err := bolt.Open(filepath.Join(t.TempDir(), "db"))
	f := newSummaryFixture(t, file)
	f.check(err)
	defer file.Close()
	// bolt reads this many entries in two pages.
	const all = 600
	f.addConcurrently(all)
	move := func(id string, by task.Duration) {
		r, err := f.Get(t.Context(), id)
		f.check(err)
		r.Due = r.Due.Add(by)
		f.check(f.Save(t.Context(), r))
	}
	var first string
	f.afterEntry = func(entry store.Entry) {
		if first == "" {
			first = entry.ID
			move(first, task.Day)
		}
	}
	f.afterBatch = func(*store.Page) { move(first, -task.Day) }
	f.want("matches", f.summary(api.SummaryQuery{}).Matches, all)
}

// addConcurrently lets a store on disk sync many tasks together.
func (f *summaryFixture) addConcurrently(n int) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			f.add(regOf("a", "idles", strconv.Itoa(i)), task.Duration(i), seenWorking(f.now, task.Facts{}))
		})
	}
	all.Wait()
}

func TestASummaryOfAnOutcomeReadsOnlyWhatFillsItsList(t *testing.T) {
	f := newSummaryFixture(t, memstore.New())
	for i := range 30 {
		f.add(regOf([]string{"a", "b"}[i%2], "cancels", strconv.Itoa(i)), task.Hour, releasedAt(f.now.Add(-task.Duration(i)*task.Minute)))
	}
	f.add(regOf("a", "cancels", "open"), 0)
	released := api.Filter{Outcome: api.OutcomeReleased}
	recent, ofB := released, released
	recent.ClosedWithin, ofB.Agent = policy.Duration(2*time.Minute), "b"
	for q, want := range map[api.SummaryQuery]string{
		{Filter: released, Limit: 3}:                      "0 1 2; read 3, truncated true",
		{Filter: released, Limit: 2, Offset: 3}:           "3 4; read 5, truncated true",
		{Filter: released, Offset: 28}:                    "28 29; read 30, truncated false",
		{Filter: recent, Limit: 3}:                        "0 1 2; read 3, truncated false",
		{Filter: ofB, Limit: 3}:                           "1 3 5; read 8, truncated true",
		{Filter: api.Filter{Outcome: api.OutcomeExpired}}: "; read 0, truncated false",
	} {
		got := f.summary(q)
		f.want(fmt.Sprintf("%+v", q), fmt.Sprintf("%s; read %d, truncated %t", taskIDs(got.Tasks), got.Read, got.Truncated), want)
	}
}

func TestPagesOfTasksThatClosedTogetherDoNotOverlap(t *testing.T) {
	f := newSummaryFixture(t, memstore.New())
	f.addMany(30, regOf("a", "cancels", ""), releasedAt(f.now))
	listed := map[string]bool{}
	for offset := 0; offset < 30; offset += defaultSummaryTasks {
		for _, view := range f.summary(api.SummaryQuery{Filter: api.Filter{Outcome: api.OutcomeReleased}, Offset: offset}).Tasks {
			listed[view.ID] = true
		}
	}
	f.want("the tasks listed", len(listed), 30)
}

func TestASummaryOfChildrenReadsNoOtherTask(t *testing.T) {
	f := newSummaryFixture(t, memstore.New())
	parent, child := f.add(regOf("a", "cancels", "parent"), 0), regOf("a", "cancels", "")
	child.Parent = &api.Parent{Agent: "a", TaskID: "parent"}
	f.addMany(2, child)
	child.TaskID = "released"
	f.add(child, 0, releasedAt(f.now))
	for outcome, want := range map[api.Outcome]string{"": "0 1", api.OutcomeReleased: "released"} {
		got := f.summary(api.SummaryQuery{Filter: api.Filter{Parent: parent.ID, Outcome: outcome}})
		f.want("the children and reads", []any{taskIDs(got.Tasks), got.Read}, []any{want, 3})
	}
}

func TestAnUnreadableTaskIsLoggedAndLeftOutOfASummary(t *testing.T) {
	f := newSummaryFixture(t, memstore.New())
	f.addMany(2, regOf("a", "cancels", ""))
	f.afterBatch = func(page *store.Page) {
		page.Records, page.Unreadable = page.Records[1:], []error{errors.New("damaged")}
	}
	f.want("matches", f.summary(api.SummaryQuery{}).Matches, 1)
	f.want("logged", strings.Contains(f.logged.String(), "damaged"), true)
}

func TestASummaryOfLargeTasksFitsInALambdaReply(t *testing.T) {
	// JSON spells < in six bytes, and a quote doubles each time that it is quoted.
	for _, character := range []string{"<", `"`} {
		f, long := newSummaryFixture(t, memstore.New()), strings.Repeat(character, 509)
		reg := api.Registration{
			Agent: "a", Policy: "warns", ContextID: long, Tenant: long, Parent: &api.Parent{Agent: "a", TaskID: long, Tenant: long},
			ReferenceTaskIDs: slices.Repeat([]string{long}, 32), Labels: map[string]string{},
		}
		for i := range 32 {
			reg.Labels[long[:126]+strconv.Itoa(i)] = long[:256]
		}
		for i := range api.MaxSummaryTasks {
			reg.TaskID = long + strconv.Itoa(i)
			f.add(reg, 31*task.Minute, seenWorking(f.now, task.Facts{}))
		}
		got := f.summary(api.SummaryQuery{Limit: api.MaxSummaryTasks})
		body, err := json.Marshal(got)
		f.check(err)
		quoted, err := json.Marshal(string(body))
		f.check(err)
		f.want("the lists' lengths", []int{len(got.Tasks), len(got.Attention)}, []int{api.MaxSummaryTasks, api.MaxSummaryAttention})
		if len(quoted) > 4<<20 {
			t.Errorf("the reply takes %d bytes", len(quoted))
		}
	}
}

func BenchmarkSummaryOf5000OpenTasks(b *testing.B) {
	file, err := bolt.Open(filepath.Join(b.TempDir(), "db"))
	f := newSummaryFixture(b, file)
	f.check(err)
	defer file.Close()
	f.addConcurrently(5000)
	b.ReportAllocs()
	for b.Loop() {
		f.summary(api.SummaryQuery{})
	}
}
