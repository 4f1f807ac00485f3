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

func holds(t *testing.T, text string, columns ...string) {
	t.Helper()
	for _, column := range columns {
		if !strings.Contains(text, column) {
			t.Errorf("no %s in %s", column, text)
		}
	}
}

func played(t *testing.T, script fakelogs.Script) fakelogs.Memory {
	t.Helper()
	stage := new(fakelogs.Stage)
	script.Agent, script.PolicyName = "quotes", "orders"
	stage.Play(script)
	return written(t, stage, 100)
}

func TestTheRowOfAnExpiredTask(t *testing.T) {
	text := lines(t, written(t, overnight(), 100), eventlog.Outcomes)
	if strings.Count(text, "\n") != 1 {
		t.Errorf("want one line, got %q", text)
	}
	holds(t, text, `"v":1,`, `"agent":"quotes"`, `"task_id":"task-1"`, `"context_id":"<a>\n\"é\""`, `"policy":"fresh"`,
		`"policy_revision":"`+policy.Builtin()["fresh"].Revision()+`"`, `"outcome":"expired"`, `"clock":"ttl"`, `"state":"canceled"`,
		`"created_at":"2026-03-02T23:59:00.000Z"`, `"closed_at":"2026-03-03T00:00:30.040Z"`, `"duration_ms":90040,`,
		`"cancel_attempts":1,`, `"cancel_lag_ms":40,`, `"limit_ms":90000,`, `"labels":"{}"`)
}

func TestWhatDoesNotApplyIsNullAndNotZero(t *testing.T) {
	quick := played(t, fakelogs.Script{Policy: policy.New(nil)})
	holds(t, lines(t, quick, eventlog.Outcomes), `"cancel_lag_ms":null`, `"limit_ms":null`, `"alive_ms":null`, `"quiet_ms":null`)
	holds(t, lines(t, quick, eventlog.Events), `"stayed_ms":null`)

	punctual := played(t, fakelogs.Script{Policy: policy.Builtin()["fresh"], Stays: fakelogs.Works(time.Hour)})
	holds(t, lines(t, punctual, eventlog.Outcomes), `"cancel_lag_ms":0,`)
}

func TestARegistrationSaysItsLimitsAndWhoseTheyAre(t *testing.T) {
	for ttl, want := range map[time.Duration]string{0: `{"ttl":90000}`, time.Minute: `{"ttl":60000}`} {
		files := played(t, fakelogs.Script{Policy: policy.Builtin()["fresh"], TTL: ttl})
		events := rows[eventlog.Event](t, files, eventlog.Events)
		if first := events[0]; first.Type != api.EventRegistered || first.Caller != "orchestrator" || first.Limits != want || first.OwnTTL != (ttl != 0) {
			t.Errorf("with a ttl of %s: %+v", ttl, first)
		}
		if last := events[len(events)-1]; last.Limits != "" || last.OwnTTL {
			t.Errorf("with a ttl of %s: %+v", ttl, last)
		}
	}
}
