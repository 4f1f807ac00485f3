package httpapi_test

import (
	"testing"

	"github.com/useby/useby/shared/api"
)

func TestAnEmptySummaryHasNoNulls(t *testing.T) {
	s := newServer(t)
	const want = `{"at":"2030-01-02T12:00:00Z","caller":"sender","matches":0,"agents":[],"tasks":[],"attention":[],"read":0}` + "\n"
	for _, line := range []string{"GET /v1/summary", "GET /v1/summary?outcome=expired&offset=0"} {
		equal(t, line, s.serveAs("sender", line, "").Body.String(), want)
	}
}

func TestASummaryRefusesWhatItCannotAnswer(t *testing.T) {
	s := newServer(t)
	s.wantProblem("GET /v1/summary?outcome=finished", "", 422, "outcome", "not indexed")
	s.wantProblem("GET /v1/summary?phase=closed", "", 422, "phase", "needs an outcome")
	s.wantProblem("GET /v1/summary?closedWithin=1h", "", 422, "closedWithin", "needs an outcome")
	s.wantProblem("GET /v1/summary?parent=t", "", 422, "parent", "not one of useby's ids")
	s.wantProblem("GET /v1/summary?limit=51", "", 422, "limit", "from 1 to 50")
	s.wantProblem("GET /v1/summary?offset=-1", "", 422, "offset", "from 0 to 10000")
}

func TestAClosedTaskHasClocksButNoPreview(t *testing.T) {
	s := newServer(t)
	path := "/v1/tasks/" + s.register("", 201).ID
	equal(t, "a preview's policy", serve[api.Clocks](s, s.request("GET "+path+"/clocks?policy=durable", ""), 200).Policy, "durable")
	s.task("DELETE "+path, "", 200)
	equal(t, "its own policy", serve[api.Clocks](s, s.request("GET "+path+"/clocks", ""), 200).Policy, "fresh")
	s.wantProblem("GET "+path+"/clocks?policy=durable", "", 409, "", "closed")
}
