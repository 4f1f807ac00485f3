package httpapi_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/shared/api"
)

func TestList(t *testing.T) {
	s := newServer(t)
	var items []string
	for i := range 1200 {
		items = append(items, fmt.Sprintf(`{"agent": "quotes", "taskId": "t%d", "contextId": "c%d"}`, i, i%400))
	}
	for batch := range slices.Chunk(items, api.MaxBatch) {
		serve[api.BatchResults](s, s.request("POST /v1/tasks/batch", `{"tasks": [`+strings.Join(batch, ",")+`]}`), 200)
	}
	other := s.task("POST /v1/tasks", `{"agent": "quotes", "taskId": "t7", "tenant": "n", "policy": "default"}`, 201)
	s.task("DELETE /v1/tasks/"+other.ID, "", 200)

	for query, want := range map[string]int{
		"":                                    1201,
		"limit=1000":                          1201,
		"agent=quotes&limit=300":              1201,
		"agent=https://quotes.example.com":    1201,
		"agent=gone":                          0,
		"contextId=c7&limit=1":                3,
		"taskId=t7":                           2,
		"agent=quotes&taskId=t7&limit=1":      2,
		"agent=quotes&taskId=t7&tenant=n":     1,
		"agent=quotes&taskId=t7&phase=closed": 1,
		"policy=default&outcome=released":     1,
		"state=working":                       0,
	} {
		seen := map[string]bool{}
		for cursor, more := "", true; more; {
			page := s.list(query + "&cursor=" + cursor)
			for _, task := range page.Tasks {
				equal(t, "a task is listed twice for "+query, seen[task.ID], false)
				seen[task.ID] = true
			}
			cursor, more = page.NextCursor, page.NextCursor != ""
		}
		equal(t, "tasks for "+query, len(seen), want)
	}
	equal(t, "a page by default", len(s.list("").Tasks), 100)
	equal(t, "found at once by agent and task id", s.list("agent=quotes&taskId=t1199").Tasks[0].TaskID, "t1199")

	s.wantProblem("GET /v1/tasks?agnet=quotes", "", 422, "agnet", `did you mean "agent"?`)
	s.wantProblem("GET /v1/tasks?state=cancelled", "", 422, "state", `did you mean "canceled"?`)
	s.wantProblem("GET /v1/tasks?agent=a&agent=b", "", 422, "agent", "twice")
	s.wantProblem("GET /v1/tasks?limit=0", "", 422, "limit", "1 to 1000")
	s.wantProblem("GET /v1/tasks?cursor=nonsense", "", 422, "cursor", "nextCursor")
	s.wantProblem("GET /v1/tasks?taskId=100%", "", 400, "", "escaped")
}

func TestRenewReapplyCancelAndRelease(t *testing.T) {
	s := newServer(t)
	at := "/v1/tasks/" + s.register("", 201).ID

	s.wantProblem("POST "+at+"/renew", `{"for": "10m"}`, 422, "reason", "is required")
	s.wantProblem("POST "+at+"/renew", `{"reason": "slow"}`, 422, "for", "is required")
	s.wantProblem("POST "+at+"/cancel", `{"reason": "`+strings.Repeat("x", 1025)+`"}`, 422, "reason", "1025 bytes")
	s.wantProblem("POST "+at+"/reapply", `{"policy": "nope"}`, 422, "policy", "unknown policy")
	renewed := s.task("POST "+at+"/renew", `{"for": "10m", "reason": "slow"}`, 200)
	equal(t, "deadline", renewed.Deadline.At.Sub(s.now).Truncate(time.Second), 10*time.Minute)
	equal(t, "event", fmt.Sprint(renewed.History[1].Type, " ", renewed.History[1].Caller, " ", renewed.History[1].Reason), "renewed sender slow")

	equal(t, "events after reapplying the same policy", len(s.task("POST "+at+"/reapply", "", 200).History), 2)
	equal(t, "phase", s.task("POST "+at+"/cancel", "", 202).Phase, api.PhaseCanceling)
	s.wantProblem("POST "+at+"/renew", `{"for": "10m", "reason": "slow"}`, 409, "", "a cancel has begun")

	equal(t, "reason", s.task("DELETE "+at+"?reason=mine", "", 200).Reason, "mine")
	equal(t, "reason after a second release", s.task("DELETE "+at, `{"reason": "other"}`, 200).Reason, "mine")
	s.wantProblem("POST "+at+"/cancel", "", 409, "", "closed, with outcome released")
	s.wantProblem("POST "+at+"/reapply", "", 409, "", "closed")

	render := s.task("POST /v1/tasks", `{"agent": "renders", "taskId": "t"}`, 201)
	s.wantProblem("POST /v1/tasks/"+render.ID+"/reapply", `{"policy": "fresh"}`, 422, "policy", "takes only durable ones")
}

func TestAgentsAndPolicies(t *testing.T) {
	s := newServer(t)
	serve[api.Agent](s, s.request("POST /v1/agents/quotes/pause", `{"reason": "checking"}`), 200)
	s.deploy(defaultConfig)
	agents := serve[api.AgentList](s, s.request("GET /v1/agents", ""), 200).Agents
	equal(t, "quotes", agents[1], api.Agent{
		Name: "quotes", URL: "https://quotes.example.com", Policy: "fresh", Paused: true, Reason: "checking", Caller: "sender", Since: s.now,
	})
	equal(t, "helpdesk is paused", agents[0].Paused, false)
	equal(t, "paused after a resume", serve[api.Agent](s, s.request("POST /v1/agents/quotes/resume", ""), 200).Paused, false)
	s.wantProblem("POST /v1/agents/quote/pause", "", 404, "", `did you mean "quotes"?`)

	fresh := serve[api.PolicyList](s, s.request("GET /v1/policies", ""), 200).Policies[2]
	equal(t, "fresh", fmt.Sprint(fresh.Name, fresh.Clocks), "freshmap[ttl:{1m30s [{cancel 0s}]}]")
	equal(t, "its revision", fresh.Revision, s.register("", 201).PolicyRevision)
}

func TestEvents(t *testing.T) {
	s := newServer(t)
	id := s.register("", 201).ID
	relay := "POST /v1/tasks/" + id + "/events"
	for _, event := range []string{
		`{"statusUpdate": {"taskId": "t", "status": {"state": "TASK_STATE_COMPLETED"}}}`,
		`{"jsonrpc": "2.0", "id": 1, "result": {"kind": "artifact-update", "taskId": "t", "artifact": {}}}`,
	} {
		serve[struct{}](s, s.request(relay, event), 202)
	}
	got := s.task("GET /v1/tasks/"+id, "", 200)
	equal(t, "next look", got.NextLookAt, s.now)
	equal(t, "state, which only a look changes", got.State, api.StateUnknown)
	s.wantProblem(relay, `{"taskId": "u"}`, 422, "taskId", `the event is about "u"`)
	s.wantProblem(relay, `{"status": {}}`, 422, "", "names no task")
	s.wantProblem(relay, `{"taskId": `, 422, "", "not one JSON object")

	s.wantProblem("POST /v1/push/"+id, "{}", 404, "", "no such route")
	s.deploy(defaultConfig + "  pusher: {url: 'https://pusher.example.com', push: true}")
	s.wantProblem("POST /v1/push/"+id, "{}", 401, "", "token")
}

func TestUnknownTasksAndRoutes(t *testing.T) {
	s := newServer(t)
	s.wantProblem("GET /v1/tasks/aaaaaaaaaaaaaaaaaaaaaaaa", "", 404, "", "no task has the id")
	s.wantProblem("GET /v1/tasks/0b9f3c1e-6f0a-4f0e-9a57-2f1d6c7b8a90", "", 404, "", "list with agent and taskId")
	s.wantProblem("GET /v2/tasks", "", 404, "", "/openapi.json")
	s.wantProblem("PUT /v1/tasks", "", 405, "", "GET or POST")
}

var update = flag.Bool("update", false, "write docs/openapi.json from the code")

func TestTheDocumentInTheRepositoryIsCurrent(t *testing.T) {
	const path = "../../docs/openapi.json"
	want, err := httpapi.OpenAPI()
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(path, want, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != string(want) {
		t.Errorf("%s is out of date (%v); run go test ./internal/httpapi -update", path, err)
	}
}
