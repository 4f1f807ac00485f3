package httpapi_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/useby/useby/internal/httpapi"
	"github.com/useby/useby/shared/api"
)

const restrictedConfig = `
agents:
  payroll: {url: "https://payroll.example.com", push: true, callers: [sender]}
  quotes: {url: "https://quotes.example.com"}
`

// serveAs serves a request from a caller. An empty caller is unauthenticated.
func (s *server) serveAs(caller, line, body string) *httptest.ResponseRecorder {
	r, w := s.request(line, body), httptest.NewRecorder()
	s.handler.ServeHTTP(w, r.WithContext(httpapi.WithCaller(s.Context(), caller)))
	return w
}

// documentedRoutes returns every operation in the OpenAPI document, and whether it is public.
func documentedRoutes(t *testing.T) map[string]bool {
	var doc struct {
		Paths map[string]map[string]struct{ Security []json.RawMessage }
	}
	text, err := httpapi.OpenAPI()
	if err != nil || json.Unmarshal(text, &doc) != nil {
		t.Fatal("the document cannot be read: ", err)
	}
	public := map[string]bool{}
	for path, methods := range doc.Paths {
		for method, operation := range methods {
			public[strings.ToUpper(method)+" "+path] = len(operation.Security) == 0
		}
	}
	return public
}

func TestEveryRouteAsTheWrongCallerAndAsNobody(t *testing.T) {
	s := newServer(t)
	s.deploy(restrictedConfig)
	const existing = `{"agent": "payroll", "taskId": "hidden-task"}`
	before := s.task("POST /v1/tasks", existing, 201)

	// What a stranger sends to each route that needs a caller, and the status it gets.
	cases := map[string]struct {
		body   string
		status int
	}{
		"POST /v1/tasks":                {existing, 403},
		"POST /v1/tasks/batch":          {`{"tasks": [` + existing + `, {"agent": "payroll", "taskId": "new", "adopt": true}]}`, 200},
		"GET /v1/tasks":                 {"", 200},
		"GET /v1/summary":               {"", 200},
		"GET /v1/tasks/{id}":            {"", 404},
		"GET /v1/tasks/{id}/tree":       {"", 404},
		"GET /v1/tasks/{id}/clocks":     {"", 404},
		"DELETE /v1/tasks/{id}":         {"", 404},
		"POST /v1/tasks/{id}/renew":     {`{"for": "1h", "reason": "r"}`, 404},
		"POST /v1/tasks/{id}/cancel":    {"", 404},
		"POST /v1/tasks/{id}/reapply":   {`{"policy": "fresh"}`, 404},
		"POST /v1/tasks/{id}/events":    {`{"taskId": "t"}`, 404},
		"GET /v1/agents":                {"", 200},
		"POST /v1/agents/{name}/pause":  {"", 403},
		"POST /v1/agents/{name}/resume": {"", 403},
		"GET /v1/tasks/find":            {"", 404},
		"GET /v1/sender-settings":       {"", 403},
		"GET /v1/policies":              {"", 200},
	}
	fill := strings.NewReplacer("{id}", before.ID, "{name}", "payroll",
		"/find", "/find?agent=payroll&taskId=hidden-task", "/sender-settings", "/sender-settings?agent=payroll")
	operations := documentedRoutes(t)
	for _, route := range slices.Sorted(maps.Keys(operations)) {
		c, listed := cases[route]
		if listed == operations[route] {
			t.Fatalf("%s: public = %t; this test must try exactly the routes that are not", route, operations[route])
		}
		want := map[string]int{"": http.StatusUnauthorized, "stranger": c.status}
		if strings.Contains(route, httpapi.PushPath) {
			want["stranger"] = http.StatusUnauthorized
		} else if !listed {
			want = map[string]int{"": http.StatusOK}
		}
		for caller, status := range want {
			w := s.serveAs(caller, fill.Replace(route), c.body)
			equal(t, fmt.Sprintf("%s as %q", route, caller), w.Code, status)
			if body := w.Body.String(); strings.Contains(body, "hidden-task") || strings.Contains(body, "payroll.example.com") {
				t.Errorf("%s as %q reveals: %s", route, caller, body)
			}
		}
	}
	for _, line := range []string{"GET /v1/tasks?agent=payroll&taskId=hidden-task", "GET /v1/tasks?agent=https://payroll.example.com"} {
		equal(t, line, s.serveAs("stranger", line, "").Body.String(), `{"tasks":[]}`+"\n")
	}
	equal(t, "a hint names the agent", strings.Contains(s.serveAs("stranger", "POST /v1/tasks", `{"agent": "payrol", "taskId": "t"}`).Body.String(), "payroll"), false)

	after := s.list("").Tasks
	equal(t, "the tasks afterwards", fmt.Sprint(after), fmt.Sprint([]api.Task{s.task("GET /v1/tasks/"+before.ID, "", 200)}))
	equal(t, "its events", len(after[0].History), 1)
	equal(t, "its next look", after[0].NextLookAt, before.NextLookAt)
	equal(t, "its agent's last pause", serve[api.AgentList](s, s.request("GET /v1/agents", ""), 200).Agents[0].Caller, "")
}

func TestRemovingAnAgentDoesNotOpenItsTasks(t *testing.T) {
	s := newServer(t)
	s.deploy(restrictedConfig)
	restricted, open := s.task("POST /v1/tasks", `{"agent": "payroll", "taskId": "t"}`, 201), s.register("", 201)
	s.deploy("agents: {other: {url: 'https://other.example.com'}}")
	equal(t, "a restricted task", s.serveAs("stranger", "GET /v1/tasks/"+restricted.ID, "").Code, 404)
	equal(t, "any other", s.serveAs("stranger", "DELETE /v1/tasks/"+open.ID, "").Code, 200)
}
