package httpapi_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/shared/api"
)

func TestBadRegistrationsStoreNothing(t *testing.T) {
	s := newServer(t)
	long := strings.Repeat("x", 513)
	for _, bad := range []struct {
		body         string
		status       int
		field, cause string
	}{
		{`{"agent": "quotes",`, 400, "", "not valid JSON"},
		{registration("") + "{}", 400, "", "not valid JSON"},
		{"{\"agent\": \"quotes\", \"taskId\": \"caf\xe9\"}", 400, "", "not UTF-8"},
		{"{\x00}\x00", 400, "", "not UTF-8"},
		{"\xff\xfe{\x00}\x00", 400, "", "not UTF-8"},
		{"\xff\xfe", 400, "", "not UTF-8"},
		{registration(`"labels": {"a": "` + strings.Repeat("x", 1<<20) + `"}`), 413, "", "1 MiB"},
		{"[" + registration("") + "]", 422, "", "expected a JSON object"},
		{"", 422, "agent", "is required"},
		{`{"agent": "quotes", "taskId": " "}`, 422, "taskId", "is required"},
		{`{"agent": "quotes", "taskId": 7}`, 422, "taskId", "must be a string"},
		{`{"agent": "quotes", "task_id": "t"}`, 422, "task_id", `did you mean "taskId"?`},
		{`{"agent": "quotes", "taskId": "` + long + `"}`, 422, "taskId", "513 bytes long; the most is 512"},
		{`{"agent": "quotes", "taskId": "\ud83d"}`, 422, "taskId", "surrogate"},
		{`{"agent": "quote", "taskId": "t"}`, 422, "agent", `did you mean "quotes"?`},
		{`{"agent": "https://evil.example.com", "taskId": "t"}`, 422, "agent", "unknown agent"},
		{`{"agent": "https://shared.example.com", "taskId": "t"}`, 422, "agent", "name one of helpdesk, renders"},
		{`{"agent": "renders", "taskId": "t", "ttl": "1h"}`, 422, "ttl", "durable"},
		{`{"agent": "renders", "taskId": "t", "policy": "fresh"}`, 422, "policy", "takes only durable ones"},
		{registration(`"policy": "durable", "usefulBy": "2030-01-03T00:00:00Z"`), 422, "usefulBy", "durable"},
		{registration(`"policy": "frsh"`), 422, "policy", `did you mean "fresh"?`},
		{registration(`"TTL": "1h"`), 422, "TTL", `did you mean "ttl"?`},
		{registration(`"ttl": "1h", "ttl": "1s"`), 422, "ttl", "twice"},
		{registration(`"ttl": 90`), 422, "ttl", `"90s"`},
		{registration(`"ttl": "90"`), 422, "ttl", "no unit"},
		{registration(`"ttl": ""`), 422, "ttl", "not a duration"},
		{registration(`"ttl": "0s"`), 422, "ttl", "zero"},
		{registration(`"ttl": "-5m"`), 422, "ttl", "negative"},
		{registration(`"ttl": "1M"`), 422, "ttl", "minutes or months"},
		{registration(`"ttl": "1h", "usefulBy": "2030-01-03T00:00:00Z"`), 422, "ttl", "keep one"},
		{registration(`"usefulBy": "2030-01-03T00:00:00"`), 422, "usefulBy", "no time zone"},
		{registration(`"usefulBy": "2030-01-03 00:00:00.123456"`), 422, "usefulBy", "no time zone"},
		{registration(`"usefulBy": "tomorrow"`), 422, "usefulBy", "RFC 3339"},
		{registration(`"usefulBy": 1893600000`), 422, "usefulBy", "RFC 3339"},
		{registration(`"usefulBy": "0001-01-01T00:00:00Z"`), 422, "usefulBy", "zero time"},
		{registration(`"usefulBy": "1970-01-22T22:00:00Z", "allowPast": true`), 422, "usefulBy", "not a plausible time"},
		{registration(`"usefulBy": "2030-01-02T12:30:00+01:00"`), 422, "usefulBy", "passed 30m ago"},
		{registration(`"createdAt": "2030-01-02T11:00:00Z"`), 422, "createdAt", "set allowPast"},
		{registration(`"createdAt": "2030-01-02T13:00:00Z"`), 422, "createdAt", "1h in the future"},
		{registration(`"createdAt": "2030-01-02T12:00:00Z", "usefulBy": "2030-01-02T11:59:00Z"`), 422, "usefulBy", "not after createdAt"},
		{registration(`"labels": {"n": 1}`), 422, "labels", "values are strings"},
		{registration(`"referenceTaskIds": ["a", "` + long + `"]`), 422, "referenceTaskIds[1]", "513 bytes"},
		{registration(`"headers": {"Authorization": "Bearer x"}`), 422, "headers", "not among the taskHeaders"},
		{registration(`"headers": {"X-Session": "a\r\nHost: b"}`), 422, "headers.X-Session", "printable ASCII"},
	} {
		s.wantProblem("POST /v1/tasks", bad.body, bad.status, bad.field, bad.cause)
	}

	form := s.request("POST /v1/tasks", registration(""))
	form.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	equal(t, "the 415 says what to send", strings.Contains(serve[api.Problem](s, form, 415).Detail, "application/json"), true)
	equal(t, "tasks stored", len(s.list("").Tasks), 0)
}

func TestAcceptedDeadlineFormats(t *testing.T) {
	for fields, want := range map[string]time.Duration{
		``:                                   90 * time.Second,
		`"ttl": null, "usefulBy": null`:      90 * time.Second,
		`"ttl": "90s"`:                       90 * time.Second,
		`"ttl": "1h30m"`:                     90 * time.Minute,
		`"ttl": "1.5h"`:                      90 * time.Minute,
		`"ttl": "3d"`:                        72 * time.Hour,
		`"ttl": "90 seconds"`:                90 * time.Second,
		`"ttl": "PT90S"`:                     90 * time.Second,
		`"usefulBy": "2030-01-02t13:00:00z"`: time.Hour,
		`"usefulBy": "2030-01-02 08:00:00.000000-05:00"`:        time.Hour,
		`"usefulBy": "2030-01-02T11:56:00Z"`:                    -4 * time.Minute,
		`"usefulBy": "2030-01-02T11:00:00Z", "allowPast": true`: -time.Hour,
		`"createdAt": "2030-01-02T11:00:00Z", "ttl": "2 hours"`: time.Hour,
	} {
		s := newServer(t)
		got := s.task("POST /v1/tasks", "\uFEFF"+registration(fields)+"\r\n", 201)
		equal(t, "deadline with "+fields, got.Deadline.At.Sub(s.now), want)
	}
}

func TestRegistrationIsReturnedWithoutItsHeaders(t *testing.T) {
	s := newServer(t)
	created := s.task("POST /v1/tasks", `{"agent": "https://quotes.example.com/", "taskId": "t", "contextId": "c", "ttl": "1h",
		"referenceTaskIds": ["r"], "labels": {"k": "v"}, "tenant": "n", "headers": {"x-session": "hidden"}}`, 201)
	got := s.task("GET /v1/tasks/"+created.ID, "", 200)
	equal(t, "fields",
		fmt.Sprintln(got.Agent, got.TaskID, got.ContextID, got.TTL, got.ReferenceTaskIDs, got.Labels, got.Tenant, got.Policy, got.Phase, got.State, got.History[0].Caller),
		"quotes t c 1h [r] map[k:v] n fresh watching unknown sender\n")
	equal(t, "a header is shown", strings.Contains(fmt.Sprint(got), "hidden"), false)
	equal(t, "another tenant's id is the same", s.register("", 201).ID == created.ID, false)

	own := s.task("POST /v1/tasks", `{"agent": "helpdesk", "taskId": "t"}`, 201)
	equal(t, "id under the agent's own tenant", s.task("POST /v1/tasks", `{"agent": "helpdesk", "taskId": "t", "tenant": "acme"}`, 200).ID, own.ID)
}

func TestRepeatedRegistration(t *testing.T) {
	s := newServer(t)
	s.deploy(defaultConfig + "policies: {brief: {clocks: {ttl: 1m}}}")
	const fields = `"policy": "brief", "usefulBy": "2030-01-02T12:10:00Z"`
	first := s.register(fields, 201)

	// Its deadline is long past, and its policy is gone.
	s.now = s.now.Add(24 * time.Hour)
	s.deploy(defaultConfig)
	for _, same := range []string{fields, "", `"ttl": "10m"`, `"contextId": "later", "createdAt": "2030-01-03T12:00:00Z"`} {
		equal(t, "repeat with "+same, fmt.Sprint(s.register(same, 200).Deadline), fmt.Sprint(first.Deadline))
	}
	s.wantProblem("POST /v1/tasks", registration(`"policy": "fresh"`), 409, "policy", `policy "brief"`)
	s.wantProblem("POST /v1/tasks", registration(`"ttl": "11m"`), 409, "ttl", "a ttl of 10m")
	s.wantProblem("POST /v1/tasks", registration(`"usefulBy": "2030-01-04T00:00:00Z"`), 409, "usefulBy", "useful by 2030-01-02T12:10:00Z")

	s.task("POST /v1/tasks/"+first.ID+"/reapply", `{"policy": "default"}`, 200)
	equal(t, "policy after a reapply and a repeat", s.register(fields, 200).Policy, "default")

	s.task("DELETE /v1/tasks/"+first.ID, "", 200)
	again := s.register(`"ttl": "1h"`, 201)
	equal(t, "id after a release", again.ID, first.ID)
	equal(t, "event ids are reused", again.History[0].ID == first.History[0].ID, false)
}

func TestBatch(t *testing.T) {
	s := newServer(t)
	items := []string{registration(`"ttl": "1h"`), registration(`"ttl": 5`), "null", registration(`"ttl": "1h"`), registration(`"ttl": "2h"`), `{"agent": "quotes", "taskId": "u"}`}
	var got []string
	for _, result := range serve[api.BatchResults](s, s.request("POST /v1/tasks/batch", `{"tasks": [`+strings.Join(items, ",")+`]}`), 200).Results {
		if result.Error != nil {
			got = append(got, fmt.Sprint(result.Status, " ", result.Error.Field))
		} else {
			got = append(got, fmt.Sprint(result.Status, " ", result.Task.TaskID))
		}
	}
	equal(t, "results", strings.Join(got, "|"), "201 t|422 ttl|422 |200 t|409 ttl|201 u")

	s.wantProblem("POST /v1/tasks/batch", `{}`, 422, "tasks", "is required")
	s.wantProblem("POST /v1/tasks/batch", `{"tasks": {}}`, 422, "tasks", "must be a list")
	s.wantProblem("POST /v1/tasks/batch", `{"tasks": [`+strings.Repeat(`{"agent": "quotes", "taskId": "v"},`, 100)+`{}]}`, 422, "tasks", "has 101 registrations")
	equal(t, "tasks stored", len(s.list("").Tasks), 2)
}

func TestAFailedStoreIsNotAcknowledged(t *testing.T) {
	s := newServer(t)
	s.store.Close()
	s.wantProblem("POST /v1/tasks", registration(""), 503, "", "safe to send again")
}

func TestRegisterWithOnce(t *testing.T) {
	s := newServer(t)
	first := s.register(`"once": true, "ttl": "1h"`, 201)
	equal(t, "after another deadline", s.register(`"once": true, "ttl": "1s", "policy": "default"`, 200).UsefulBy, first.UsefulBy)
	s.task("DELETE /v1/tasks/"+first.ID, "", 200)
	equal(t, "after a release", s.register(`"once": true, "ttl": "1s"`, 200).Outcome, api.OutcomeReleased)

	s.task("POST /v1/tasks", `{"agent": "quotes", "taskId": "u", "adopt": true}`, 201)
	taken := s.task("POST /v1/tasks", `{"agent": "quotes", "taskId": "u", "once": true, "ttl": "1h"}`, 201)
	equal(t, "an adopted task takes its sender's deadline", taken.UsefulBy, first.UsefulBy)
}

// With once the server reports no conflict, so clients compute it. The two rules must match.
func TestClientAndServerAgreeOnConflicts(t *testing.T) {
	s := newServer(t)
	stored := s.register(`"policy": "fresh", "usefulBy": "2030-01-02T12:10:00.0004Z"`, 201)
	s.task("POST /v1/tasks/"+stored.ID+"/reapply", `{"policy": "default"}`, 200)
	s.task("POST /v1/tasks/"+stored.ID+"/reapply", `{"policy": "durable"}`, 200)
	for fields, field := range map[string]string{
		`"policy": "fresh"`:                           "",
		`"policy": "durable"`:                         "",
		`"policy": "default"`:                         "policy",
		`"usefulBy": "2030-01-02T12:10:00.0004Z"`:     "",
		`"usefulBy": "2030-01-02T13:10:00.001+01:00"`: "",
		`"usefulBy": "2030-01-02T12:10:00Z"`:          "usefulBy",
		`"ttl": "10m1ms"`:                             "",
		`"ttl": "10m"`:                                "ttl",
	} {
		var asked api.Registration
		if err := json.Unmarshal([]byte(registration(fields)), &asked); err != nil {
			t.Fatal(err)
		}
		switch conflict := asked.Conflict(s.register(fields+`, "once": true`, 200)); {
		case (conflict == nil) != (field == ""):
			t.Errorf("%s: got the conflict %v, want one in %q", fields, conflict, field)
		case conflict == nil:
			s.register(fields, 200)
		default:
			s.wantProblem("POST /v1/tasks", registration(fields), conflict.Status, conflict.Field, conflict.Detail)
		}
	}
}
