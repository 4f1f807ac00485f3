package eventlog_test

import (
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/testkit/fakelogs"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func wantColumns(t *testing.T, text string, columns ...string) {
	t.Helper()
	for _, column := range columns {
		if !strings.Contains(text, column) {
			t.Errorf("no %s in %s", column, text)
		}
	}
}

func logsOfScript(t *testing.T, script fakelogs.Script) fakelogs.Memory {
	t.Helper()
	stage := new(fakelogs.Generator)
	script.Agent, script.PolicyName = "quotes", "orders"
	stage.Run(script)
	return writeLogs(t, stage, 100)
}

func TestTheRowOfAnExpiredTask(t *testing.T) {
	text := logText(t, writeLogs(t, overnightTask(), 100), eventlog.Outcomes)
	if strings.Count(text, "\n") != 1 {
		t.Errorf("want one line, got %q", text)
	}
	wantColumns(t, text, `"v":1,`, `"agent":"quotes"`, `"task_id":"task-1"`, `"context_id":"<a>\n\"é\""`, `"policy":"fresh"`,
		`"policy_revision":"`+policy.Builtin()["fresh"].Revision()+`"`, `"outcome":"expired"`, `"clock":"ttl"`, `"state":"canceled"`,
		`"created_at":"2026-03-02T23:59:00.000Z"`, `"closed_at":"2026-03-03T00:00:30.040Z"`, `"duration_ms":90040,`,
		`"cancel_attempts":1,`, `"cancel_lag_ms":40,`, `"limit_ms":90000,`, `"labels":"{}"`)
}

func TestWhatDoesNotApplyIsNullAndNotZero(t *testing.T) {
	quick := logsOfScript(t, fakelogs.Script{Policy: policy.New(nil)})
	wantColumns(t, logText(t, quick, eventlog.Outcomes), `"cancel_lag_ms":null`, `"limit_ms":null`, `"alive_ms":null`, `"quiet_ms":null`)
	wantColumns(t, logText(t, quick, eventlog.Events), `"stayed_ms":null`)

	onTime := logsOfScript(t, fakelogs.Script{Policy: policy.Builtin()["fresh"], Periods: fakelogs.Works(time.Hour)})
	wantColumns(t, logText(t, onTime, eventlog.Outcomes), `"cancel_lag_ms":0,`)
}

func TestATaskWithNoParentHasNoColumnsForOne(t *testing.T) {
	if text := logText(t, writeLogs(t, overnightTask(), 100), eventlog.Outcomes); !strings.HasSuffix(text, `"cancel_sent":true}`+"\n") {
		t.Errorf("got %s", text)
	}
}

func TestARegistrationLogsItsLimitsAndWhoSetThem(t *testing.T) {
	for ttl, want := range map[time.Duration]string{0: `{"ttl":90000}`, time.Minute: `{"ttl":60000}`} {
		files := logsOfScript(t, fakelogs.Script{Policy: policy.Builtin()["fresh"], TTL: ttl})
		events := rows[eventlog.Event](t, files, eventlog.Events)
		if first := events[0]; first.Type != api.EventRegistered || first.Caller != "orchestrator" || first.Limits != want || first.OwnTTL != (ttl != 0) {
			t.Errorf("with a ttl of %s: %+v", ttl, first)
		}
		if last := events[len(events)-1]; last.Limits != "" || last.OwnTTL {
			t.Errorf("with a ttl of %s: %+v", ttl, last)
		}
	}
}
