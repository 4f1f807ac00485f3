package smoke

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/internal/local/logfolder"
	"github.com/useby/useby/internal/testkit/tasktest"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// fakeDeployment is a useby with injectable failures, which would be slow to cause in
// a real one. Its one task follows the real rules.
type fakeDeployment struct {
	healthErr, agentsErr, releaseErr error
	anonymousStatus                  int
	policies                         map[string]policy.Policy
	// redeployed, if set, is the policy that a registration gets.
	redeployed *policy.Policy
	lookAfter  time.Duration
	look       task.Look
	unlogged   bool

	dir          string
	record       *task.Record
	registration api.Registration
}

func (d *fakeDeployment) Health(context.Context) error { return d.healthErr }

func (d *fakeDeployment) Agents(context.Context) ([]api.Agent, error) {
	return []api.Agent{{Name: "quotes"}}, d.agentsErr
}

func (d *fakeDeployment) Policies(context.Context) (all []api.NamedPolicy, _ error) {
	for name, p := range d.policies {
		all = append(all, api.NamedPolicy{Name: name, Revision: p.Revision(), Policy: p})
	}
	return all, nil
}

func (d *fakeDeployment) Register(_ context.Context, reg api.Registration) (_ api.Task, _ bool, err error) {
	d.registration = reg
	p := d.policies[reg.Policy]
	if d.redeployed != nil {
		p = *d.redeployed
	}
	d.record, err = task.New(reg, p, "tester", "nonce", time.Now())
	return taskview.Of(d.record), true, err
}

func (d *fakeDeployment) Task(context.Context, string) (api.Task, error) {
	if now := task.At(time.Now()); now.Sub(d.record.RegisteredAt) >= task.DurationOf(d.lookAfter) {
		d.look.Began, d.look.At = now, now
		tasktest.Sweep(d.record, d.look, task.Facts{Lease: task.Minute})
	}
	return taskview.Of(d.record), nil
}

func (d *fakeDeployment) Release(ctx context.Context, _ string, _ api.Why) (api.Task, error) {
	if err := errors.Join(d.releaseErr, ctx.Err()); err != nil {
		return api.Task{}, err
	}
	if d.record.Release(task.Request{At: task.At(time.Now())}); d.unlogged {
		return taskview.Of(d.record), nil
	}
	return taskview.Of(d.record), eventlog.Write(ctx, logfolder.Bucket(d.dir), []store.Change{{Record: d.record, Events: taskview.Of(d.record).History}})
}

func (d *fakeDeployment) test(ctx context.Context) Report {
	return Run(ctx, Options{
		API: d, Timeout: 3 * time.Minute, OnWait: func(string) {}, OnCheck: func(Check) {},
		CallAnonymously: func(context.Context) (int, error) { return d.anonymousStatus, nil },
		Log:             func(context.Context) (logscan.Source, error) { return logscan.Folder(d.dir), nil },
	})
}

func healthyDeployment(t *testing.T) *fakeDeployment {
	return &fakeDeployment{
		anonymousStatus: http.StatusForbidden, policies: policy.Builtin(), lookAfter: 3 * time.Second, dir: t.TempDir(),
		look: task.Look{Fault: &task.Fault{Kind: task.FaultNotFound, Text: "the agent answered TaskNotFound"}},
	}
}

func TestEachFailureIsNamed(t *testing.T) {
	durable := func(change func(*policy.Policy)) func(*fakeDeployment) {
		return func(d *fakeDeployment) {
			p := d.policies["durable"]
			change(&p)
			d.policies["durable"] = p
		}
	}
	// Each letter of want is a part's result, in order.
	for _, c := range []struct {
		name       string
		inject     func(*fakeDeployment)
		want, says string
	}{
		{"nothing is wrong", func(*fakeDeployment) {}, "pppppp", "looked at it within 3s"},
		{"the API is down", func(d *fakeDeployment) { d.healthErr = api.ErrUnavailable }, "fsssss", "ApiUrl"},
		{"the caller is refused", func(d *fakeDeployment) { d.agentsErr = &api.Problem{Status: http.StatusForbidden} }, "fsssss", "execute-api:Invoke"},
		{"the table fails", func(d *fakeDeployment) { d.agentsErr = &api.Problem{Status: http.StatusServiceUnavailable} }, "fsssss", "register function's log"},
		{"anonymous calls are accepted", func(d *fakeDeployment) { d.anonymousStatus = http.StatusOK }, "fppppp", "anyone may be able to cancel"},
		{"durable was redefined", durable(func(p *policy.Policy) { p.Durable = false }), "pfssss", "no policy is durable"},
		{"durable escalates soon", durable(func(p *policy.Policy) { p.Clocks[policy.TTL] = policy.Rule{Limit: policy.Duration(time.Minute)} }), "pfssss", "no policy"},
		{"durable gives up soon", durable(func(p *policy.Policy) { p.GiveUpAfter = policy.Duration(time.Minute) }), "pfssss", "no policy"},
		{"a deploy changes the policy", func(d *fakeDeployment) { d.redeployed = new(d.policies["fresh"]) }, "pfsspp", "changed during the test"},
		{"the sweeper is stopped", func(d *fakeDeployment) { d.lookAfter = time.Hour }, "ppfspp", "within 3m"},
		{"only the schedule sweeps", func(d *fakeDeployment) { d.lookAfter = time.Minute }, "ppfppp", "queue mappings"},
		{"the agent is out of reach", func(d *fakeDeployment) { d.look.Fault = &task.Fault{Kind: task.FaultUnreachable, Text: "no route"} }, "pppfpp", "quotes: no route"},
		{"the agent ignores ids", func(d *fakeDeployment) { d.look = task.Look{Snapshot: task.Snapshot{State: api.StateWorking}} }, "pppfpp", "does not exist"},
		{"the release fails", func(d *fakeDeployment) { d.releaseErr = api.ErrUnavailable }, "ppppfs", "run useby release "},
		{"the recorder is stopped", func(d *fakeDeployment) { d.unlogged = true }, "pppppf", "recorder's log"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := healthyDeployment(t)
				c.inject(d)
				report, got := d.test(t.Context()), ""
				for _, check := range report.Checks {
					got += string(check.Result[0])
				}
				if got != c.want || report.Passed != (got == "pppppp") || !strings.Contains(fmt.Sprint(report), c.says) {
					t.Errorf("got %s, want %s and %q: %+v", got, c.want, c.says, report)
				}
				if r := d.record; r != nil && (r.Open() != (d.releaseErr != nil) || r.Counts != task.Counts{}) {
					t.Errorf("the task was left open, cancelled or escalated: %+v", taskview.Of(r))
				}
			})
		})
	}
}

func TestAnInterruptedTestReleasesItsTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := healthyDeployment(t)
		ctx, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		if report := d.test(ctx); report.Passed || taskview.Of(d.record).Outcome != api.OutcomeReleased {
			t.Errorf("the report is %+v, and the task %+v", report, taskview.Of(d.record))
		}
	})
}

func TestAnAttemptThatLandsLateCannotUndoTheRelease(t *testing.T) {
	d := healthyDeployment(t)
	d.lookAfter = 0
	if d.test(t.Context()); !d.registration.Once {
		t.Errorf("registered %+v", d.registration)
	}
}

func TestTheTaskOfAKilledTestHarmsNobody(t *testing.T) {
	d := healthyDeployment(t)
	d.lookAfter, d.releaseErr = 0, errors.New("killed")
	d.test(t.Context())
	// The store mutes a smoke test's task when it reads it, so read it as the sweeper does.
	stored, err := store.Encode(d.record)
	if err != nil {
		t.Fatal(err)
	}
	r, err := store.Decode(stored, 1)
	if err != nil {
		t.Fatal(err)
	}
	for r.Open() {
		// The worst case: the agent has a task with this id, and it never ends.
		if tasktest.Sweep(r, task.Look{Began: r.Due, At: r.Due, Snapshot: task.Snapshot{State: api.StateWorking}}, task.Facts{Lease: task.Minute}) != task.Save || r.Counts.Escalations > 0 {
			t.Fatalf("it was cancelled or escalated: %+v", taskview.Of(r))
		}
	}
}
