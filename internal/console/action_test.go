package console_test

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

const changed = "Nothing was done, because things have changed"

func TestACancelNeedsItsPreviewToHold(t *testing.T) {
	f := newFixture(t, "")
	parent := f.register(api.Registration{})
	subject := url.Values{"id": {parent.ID}}
	f.want("POST actions/cancel", url.Values{"id": {parent.ID}, "reason": {"no preview"}}, http.StatusConflict, changed)

	form := f.preview("cancel", subject, "A cancel is final", "no open descendants")
	child := f.register(api.Registration{Parent: &api.Parent{Agent: "quotes", TaskID: parent.TaskID}})
	f.want("POST actions/cancel", form, http.StatusConflict, changed, "1 descendant will follow", child.TaskID)

	// The second renewal is shorter, and so moves no time.
	for _, span := range []time.Duration{time.Hour, time.Minute} {
		form = f.preview("cancel", subject)
		f.renew(parent.ID, span)
		f.want("POST actions/cancel", form, http.StatusConflict, changed)
	}

	form = f.preview("cancel", subject)
	f.cutOff("/tree")
	f.want("POST actions/cancel", form, http.StatusConflict, changed, "Not all descendants were counted")
	f.transport = http.DefaultTransport

	form = f.preview("cancel", subject)
	form.Set("reason", " ")
	f.want("POST actions/cancel", form, http.StatusUnprocessableEntity, "A cancel needs a reason")
	if phase := f.task(parent.ID).Phase; phase != api.PhaseWatching {
		t.Fatalf("the task is %s", phase)
	}
	f.want("POST actions/cancel", f.preview("cancel", subject), http.StatusOK, "The cancel has begun")
	f.await(child.ID, func(t api.Task) bool { return t.Outcome == api.OutcomeExpired })
}

func TestAReapplyIsOfThePolicyThatWasPreviewed(t *testing.T) {
	f := newFixture(t, "")
	task := f.register(api.Registration{CreatedAt: time.Now().Add(-time.Hour)})
	f.preview("reapply", url.Values{"id": {task.ID}}, "already has this policy")
	f.preview("reapply", url.Values{"id": {task.ID}, "policy": {"gone"}}, `unknown policy "gone"`)

	form := f.preview("reapply", url.Values{"id": {task.ID}, "policy": {"durable"}}, "No clock will cancel it.")
	form.Set("policy", "hasty")
	f.want("POST actions/reapply", form, http.StatusConflict, changed, "it will be cancelled within a minute")

	form = f.preview("reapply", url.Values{"id": {task.ID}, "policy": {"hasty"}})
	_, err := f.api.Reapply(t.Context(), task.ID, api.Reapplication{Policy: "durable"})
	f.check(err)
	f.want("POST actions/reapply", form, http.StatusConflict, changed)
	if got := f.task(task.ID).Policy; got != "durable" {
		t.Errorf("the policy is %s", got)
	}
}

func TestAReapplyIsSafeOnlyIfNoClockCanCancel(t *testing.T) {
	f := newFixture(t, "")
	stamp := time.Now().Add(time.Hour)
	task := f.register(api.Registration{Parent: &api.Parent{Agent: "quotes", TaskID: "elsewhere"}})
	stamped := f.register(api.Registration{UsefulBy: stamp, Stamp: stamp})
	f.preview("reapply", url.Values{"id": {stamped.ID}, "policy": {"durable"}}, "An agent that obeys the stamp stops it")
	f.preview("reapply", url.Values{"id": {task.ID}, "policy": {"default"}}, "cancelled if its parent is stopped", "input-required clock is not running")
	f.preview("reapply", url.Values{"id": {task.ID}, "policy": {"trial"}}, "the policy is in shadow")

	f.await(task.ID, func(t api.Task) bool { return t.LastLookAt.Sub(t.History[1].At) > time.Second })
	f.check(f.started[task.ID].Set(t.Context(), api.StateInputRequired, "which one?"))
	f.await(task.ID, func(t api.Task) bool { return t.State == api.StateInputRequired })
	f.preview("reapply", url.Values{"id": {task.ID}, "policy": {"brief"}}, "already over the limit of its working clock", "A cancel is final")
}

func TestAResumeNeedsItsPreviewToHold(t *testing.T) {
	f := newFixture(t, "")
	subject := url.Values{"agent": {"quotes"}}
	f.want("POST actions/pause", f.preview("pause", subject), http.StatusOK, "Paused quotes")
	form := f.preview("resume", subject, "No cancels are waiting")
	due := f.register(api.Registration{TTL: policy.Duration(time.Second)})
	f.want("POST actions/resume", form, http.StatusConflict, changed, "Resuming lets 1 task be cancelled", due.TaskID)

	form = f.preview("resume", subject)
	f.register(api.Registration{TTL: policy.Duration(time.Second)})
	f.want("POST actions/resume", form, http.StatusConflict, changed, "Resuming lets 2 tasks be cancelled")

	form = f.preview("resume", subject)
	_, err := f.api.Pause(t.Context(), "quotes", api.Why{Reason: "another outage"})
	f.check(err)
	f.want("POST actions/resume", form, http.StatusConflict, changed, "another outage")

	f.want("POST actions/resume", f.preview("resume", subject), http.StatusOK, "Resumed quotes")
	f.preview("resume", subject, "It is not paused")
}

func TestTheSuggestedRenewalOutlastsTheCancel(t *testing.T) {
	f := newFixture(t, "")
	late, soon := f.register(api.Registration{}), f.register(api.Registration{TTL: policy.Duration(10 * time.Minute)})
	f.preview("renew", url.Values{"id": {soon.ID}}, `name="for" value="1h"`)
	form := f.preview("renew", url.Values{"id": {late.ID, soon.ID, late.ID}}, `name="for" value="3d1h"`)
	if !slices.Equal(form["id"], []string{soon.ID, late.ID}) {
		t.Errorf("the form has %v, and should start with the sooner cancel", form["id"])
	}
	form.Set("for", "1h")
	f.want("POST actions/renew", form, http.StatusOK, "Renewed 2 tasks for 1h. That is too short to put off the cancel of 1 task.")
}

func TestARenewalGoesOnAfterARefusal(t *testing.T) {
	f := newFixture(t, "")
	gone, kept := f.register(api.Registration{}), f.register(api.Registration{})
	form := f.preview("renew", url.Values{"id": {gone.ID, kept.ID}}, "Renew 2 tasks")
	form.Set("for", "soon")
	f.want("POST actions/renew", form, http.StatusUnprocessableEntity, "Renew 2 tasks", `value="soon"`, `value="a test"`)

	_, err := f.api.Release(t.Context(), gone.ID, api.Why{})
	f.check(err)
	form.Set("for", " 4h ")
	f.want("POST actions/renew", form, http.StatusConflict, "Renewed 1 task for 4h", "1 of 2 failed", "It is too late for "+gone.TaskID)
	history := f.task(kept.ID).History
	if e := history[len(history)-1]; e.Type != api.EventRenewed || e.Caller != "operator" || e.Reason != "a test" {
		t.Errorf("the last event is %+v", e)
	}
	f.want("GET actions/renew", url.Values{"id": slices.Repeat([]string{kept.ID}, 101)}, http.StatusUnprocessableEntity, "from 1 to 100")
	f.want("GET actions/renew", url.Values{"id": {".."}}, http.StatusUnprocessableEntity, "not one of useby's ids")
}

func TestAnOutageIsNotShownAsARefusal(t *testing.T) {
	f := newFixture(t, "")
	reached, lost := f.register(api.Registration{}), f.register(api.Registration{})
	f.cutOff(lost.ID)
	reply := f.serve(f.request("POST actions/release", url.Values{"id": {lost.ID, reached.ID}}), http.StatusBadGateway)
	if text := reply.Body.String(); !strings.HasPrefix(text, "Released 1 task. 1 of 2 failed") || reply.Header().Get("Useby-Part") != "" {
		t.Errorf("got %q, with the headers %v", text, reply.Header())
	}
}
