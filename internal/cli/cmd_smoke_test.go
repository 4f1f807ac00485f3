package cli

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/useby/useby/internal/cli/smoke"
	"github.com/useby/useby/shared/api"
)

func TestSmoke(t *testing.T) {
	f := newFixture(t, "1h")
	report := decode[smoke.Report](f.run("smoke", "--from", f.dir, "--agent", "quotes", "--json").want(0))
	if got := f.task(report.ID); !report.Passed || got.Agent != "quotes" || got.Outcome != api.OutcomeReleased || got.Policy != "durable" {
		t.Errorf("the report is %+v, and its task %+v", report, got)
	}
	f.run("smoke", "--from", f.dir, "--agent", "qoutes").want(exitFailed, `did you mean "quotes"`, "registration  skipped", "failed at: access")
	f.run("smoke", "--from", f.dir, "--stack", "useby").want(exitUsage, "only one of")
}

func TestSmokeMakesAnAnonymousCall(t *testing.T) {
	f := newFixture(t, "1h")
	f.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/v1/agents" && r.Header.Get("Authorization") == "" {
			rw.WriteHeader(http.StatusForbidden)
		}
		return true
	})
	base, _ := url.Parse(f.api)
	if status, err := (&smokeOptions{base: base}).callAnonymously(t.Context()); status != http.StatusForbidden {
		t.Errorf("got %d and %v", status, err)
	}
}

func TestGatewayRegion(t *testing.T) {
	for host, want := range map[string]string{"a1.execute-api.eu-west-2.amazonaws.com": "eu-west-2", "useby.example.com": "", "127.0.0.1": ""} {
		if got := gatewayRegion(host); got != want {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}
