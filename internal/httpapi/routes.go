package httpapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"

	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// route is one operation: what the document says of it, and how it is served.
type route struct {
	method, path  string
	name, summary string
	public        bool
	// forPeople says that the reply is indented, to be read as it comes.
	forPeople bool
	// statuses holds the replies of its own, the usual one first.
	statuses []int

	query, body, reply reflect.Type
	serve              func(http.ResponseWriter, *call) error
}

// none stands for a query, a body or a reply with nothing in it.
type none struct{}

// handled completes a route with a handler, whose types say what the route takes
// and gives. A status of zero from the handler means the usual one.
func handled[Query, Body, Reply any](r route, handle func(*call, Query, Body) (int, Reply, error)) route {
	r.query, r.body, r.reply = reflect.TypeFor[Query](), reflect.TypeFor[Body](), reflect.TypeFor[Reply]()
	r.serve = func(w http.ResponseWriter, c *call) error {
		var query Query
		if err := decodeQuery(c.URL.RawQuery, reflect.ValueOf(&query).Elem()); err != nil && !r.public {
			return err
		}
		var body Body
		if err := decodeBody(c.Request, reflect.ValueOf(&body).Elem()); err != nil {
			return err
		}
		status, reply, err := handle(c, query, body)
		if err == nil {
			write(w, "application/json", cmp.Or(status, r.statuses[0]), reply, r.forPeople)
		}
		return err
	}
	return r
}

func usual[Reply any](reply Reply, err error) (int, Reply, error) { return 0, reply, err }

func routes() []route {
	const (
		get, post = http.MethodGet, http.MethodPost

		ok, created, accepted = http.StatusOK, http.StatusCreated, http.StatusAccepted
		notFound, conflict    = http.StatusNotFound, http.StatusConflict
	)
	return []route{
		handled(route{
			method: post, path: "/v1/tasks", name: "registerTask", statuses: []int{created, ok, conflict},
			summary: "Register a task. A repeat gets 200 and changes nothing, except that without once it watches a released, lost or abandoned task again.",
		}, register),
		handled(route{
			method: post, path: "/v1/tasks/batch", name: "registerTasks", statuses: []int{ok},
			summary: "Register up to 100 tasks, each of which succeeds or fails alone.",
		}, registerBatch),
		handled(route{
			method: get, path: "/v1/tasks", name: "listTasks", statuses: []int{ok},
			summary: "List tasks, in no set order. A page can be empty and still have a next.",
		}, list),
		handled(route{
			method: get, path: "/v1/tasks/{id}", name: "getTask", statuses: []int{ok, notFound},
			summary: "Get a task.",
		}, func(c *call, _, _ none) (int, api.Task, error) {
			return usual(c.control.Get(c.ctx, c.PathValue("id")))
		}),
		handled(route{
			method: post, path: "/v1/tasks/{id}/renew", name: "renewTask", statuses: []int{ok, notFound, conflict},
			summary: "Keep every clock from taking a step for a while. Too late once a cancel has begun.",
		}, func(c *call, _ none, renewal api.Renewal) (int, api.Task, error) {
			return usual(c.control.Renew(c.ctx, c.PathValue("id"), renewal))
		}),
		handled(route{
			method: post, path: "/v1/tasks/{id}/cancel", name: "cancelTask", statuses: []int{accepted, notFound, conflict},
			summary: "Cancel a task now, whatever its policy.",
		}, func(c *call, _ none, why api.Why) (int, api.Task, error) {
			return usual(c.control.Cancel(c.ctx, c.PathValue("id"), why.Reason))
		}),
		handled(route{
			method: post, path: "/v1/tasks/{id}/reapply", name: "reapplyTask", statuses: []int{ok, notFound, conflict},
			summary: "Move an open task to a policy as it now stands, keeping elapsed time.",
		}, func(c *call, _ none, to api.Reapplication) (int, api.Task, error) {
			return usual(c.control.Reapply(c.ctx, c.PathValue("id"), to))
		}),
		handled(route{
			method: http.MethodDelete, path: "/v1/tasks/{id}", name: "releaseTask", statuses: []int{ok, notFound},
			summary: "Stop tracking a task, and leave it running.",
		}, func(c *call, query, body api.Why) (int, api.Task, error) {
			return usual(c.control.Release(c.ctx, c.PathValue("id"), cmp.Or(body.Reason, query.Reason)))
		}),
		handled(route{
			method: post, path: "/v1/tasks/{id}/events", name: "relayEvent", statuses: []int{accepted, notFound},
			summary: "Relay an A2A stream event, 1.0 or 0.3, as it was received. It restarts the idle clock, and brings the next look forward.",
		}, relay),
		handled(route{
			method: post, path: PushPath + "{id}", name: "push", public: true, statuses: []int{accepted, http.StatusUnauthorized},
			summary: "Take an agent's push notification, on the task's own token. It exists only if some agent has push.",
		}, push),
		handled(route{
			method: get, path: "/v1/agents", name: "listAgents", statuses: []int{ok},
			summary: "List the configured agents, and who is paused.",
		}, func(c *call, _, _ none) (int, api.AgentList, error) {
			return usual(c.control.Agents(c.ctx))
		}),
		handled(route{
			method: post, path: "/v1/agents/{name}/pause", name: "pauseAgent", statuses: []int{ok, notFound},
			summary: "Hold back every clock's cancel for an agent's tasks.",
		}, setPaused(true)),
		handled(route{
			method: post, path: "/v1/agents/{name}/resume", name: "resumeAgent", statuses: []int{ok, notFound},
			summary: "End a pause. Held cancels follow within about a minute.",
		}, setPaused(false)),
		handled(route{
			method: get, path: "/v1/policies", name: "listPolicies", statuses: []int{ok},
			summary: "List the policies in force.",
		}, func(c *call, _, _ none) (int, api.PolicyList, error) {
			return usual(c.control.Policies(), nil)
		}),
		handled(route{
			method: get, path: "/.well-known/useby.json", name: "listPublishedPolicies", public: true, forPeople: true, statuses: []int{ok},
			summary: "List the policies that are marked publish, for people and programs.",
		}, func(c *call, _, _ none) (int, api.PublishedPolicyList, error) {
			return usual(c.control.Published(), nil)
		}),
		handled(route{
			method: get, path: "/healthz", name: "health", public: true, statuses: []int{ok},
			summary: "Say that the API is up.",
		}, func(*call, none, none) (int, api.Health, error) {
			return usual(api.Health{Status: "ok"}, nil)
		}),
		handled(route{
			method: get, path: "/openapi.json", name: "openapi", public: true, statuses: []int{ok},
			summary: "Get this document.",
		}, func(*call, none, none) (int, json.RawMessage, error) {
			return usual(OpenAPI())
		}),
	}
}

func register(c *call, _ none, reg api.Registration) (int, api.Task, error) {
	result := c.control.Register(c.ctx, reg)
	return registeredStatus(result), result.Task, result.Err
}

func registeredStatus(result control.Registered) int {
	if result.Created {
		return http.StatusCreated
	}
	return http.StatusOK
}

// batch is api.Batch with its items left undecoded, so that a bad one fails alone.
type batch struct {
	Tasks []json.RawMessage `json:"tasks"`
}

func registerBatch(c *call, _ none, b batch) (int, api.BatchResults, error) {
	if b.Tasks == nil {
		return 0, api.BatchResults{}, &task.Invalid{Field: "tasks", Text: "is required; give a list of registrations"}
	}
	if len(b.Tasks) > api.MaxBatch {
		return 0, api.BatchResults{}, &task.Invalid{Field: "tasks", Text: fmt.Sprintf(
			"has %d registrations; the most is %d, so send several batches", len(b.Tasks), api.MaxBatch)}
	}
	results := make([]api.BatchResult, len(b.Tasks))
	fail := func(i int, err error) {
		problem := c.problem(err)
		results[i] = api.BatchResult{Status: problem.Status, Error: problem}
	}
	var regs []api.Registration
	var places []int
	for i, raw := range b.Tasks {
		var reg api.Registration
		if err := decodeObject(raw, reflect.ValueOf(&reg).Elem()); err != nil {
			fail(i, err)
			continue
		}
		regs, places = append(regs, reg), append(places, i)
	}
	for i, result := range c.control.RegisterAll(c.ctx, regs) {
		if result.Err != nil {
			fail(places[i], result.Err)
			continue
		}
		results[places[i]] = api.BatchResult{Status: registeredStatus(result), Task: &result.Task}
	}
	return usual(api.BatchResults{Results: results}, nil)
}

const defaultLimit = 100

type listQuery struct {
	api.Filter
	Limit  int    `json:"limit,omitempty" minimum:"1" maximum:"1000" doc:"The most tasks on the page; 100 by default."`
	Cursor string `json:"cursor,omitempty" doc:"The nextCursor of the page before."`
}

func list(c *call, q listQuery, _ none) (int, api.TaskList, error) {
	return usual(c.control.List(c.ctx, q.Filter, cmp.Or(q.Limit, defaultLimit), q.Cursor))
}

func setPaused(paused bool) func(*call, none, api.Why) (int, api.Agent, error) {
	return func(c *call, _ none, why api.Why) (int, api.Agent, error) {
		return usual(c.control.SetPaused(c.ctx, c.PathValue("name"), paused, why.Reason))
	}
}
