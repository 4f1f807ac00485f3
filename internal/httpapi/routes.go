package httpapi

import "net/http"

// routes lists every route of the API. To add one:
//
//  1. Put its request and reply types in shared/api, and its logic in core/control.
//  2. Write its handler beside those like it, as in tasks.go, and list it here.
//     API Gateway forwards only paths under /v1/, and public GET routes.
//  3. Add it to TestEveryRouteAsTheWrongCallerAndAsNobody, unless it is public.
//  4. Run go test ./internal/httpapi -update, which rewrites docs/openapi.json.
//  5. Add it to the three clients in shared. npm run generate writes the TypeScript types.
func routes() []route {
	const (
		get, post = http.MethodGet, http.MethodPost

		ok, created, accepted = http.StatusOK, http.StatusCreated, http.StatusAccepted
		notFound, conflict    = http.StatusNotFound, http.StatusConflict
	)
	return []route{
		withHandler(route{
			method: post, path: "/v1/tasks", operationID: "registerTask", statuses: []int{created, ok, conflict},
			summary: "Register a task. A repeat gets 200 and changes nothing, except that without once it watches a released, lost or abandoned task again.",
		}, registerTask),
		withHandler(route{
			method: post, path: "/v1/tasks/batch", operationID: "registerTasks", statuses: []int{ok},
			summary: "Register up to 100 tasks, each of which succeeds or fails alone.",
		}, registerTasks),
		withHandler(route{
			method: get, path: "/v1/tasks", operationID: "listTasks", statuses: []int{ok},
			summary: "List tasks, in no set order. A page can be empty and still have a next.",
		}, listTasks),
		withHandler(route{
			method: get, path: "/v1/summary", operationID: "getSummary", statuses: []int{ok},
			summary: "Count the open tasks that match and list the most urgent, or list the latest with an outcome. Its work is bounded.",
		}, getSummary),
		withHandler(route{
			method: get, path: "/v1/tasks/find", operationID: "findTask", statuses: []int{ok, notFound},
			summary: "Get a task by its agent's id for it.",
		}, findTask),
		withHandler(route{
			method: get, path: "/v1/tasks/{id}", operationID: "getTask", statuses: []int{ok, notFound},
			summary: "Get a task.",
		}, getTask),
		withHandler(route{
			method: get, path: "/v1/tasks/{id}/tree", operationID: "getTaskTree", statuses: []int{ok, notFound},
			summary: "Get a task's ancestors and descendants, and count those that would follow its cancel.",
		}, getTaskTree),
		withHandler(route{
			method: get, path: "/v1/tasks/{id}/clocks", operationID: "getTaskClocks", statuses: []int{ok, notFound, conflict},
			summary: "Read a task's clocks and their steps, as they are or as a reapply would leave them.",
		}, getTaskClocks),
		withHandler(route{
			method: post, path: "/v1/tasks/{id}/renew", operationID: "renewTask", statuses: []int{ok, notFound, conflict},
			summary: "Keep every clock from taking a step for a while. Too late once a cancel has begun.",
		}, renewTask),
		withHandler(route{
			method: post, path: "/v1/tasks/{id}/cancel", operationID: "cancelTask", statuses: []int{accepted, notFound, conflict},
			summary: "Cancel a task now, whatever its policy.",
		}, cancelTask),
		withHandler(route{
			method: post, path: "/v1/tasks/{id}/reapply", operationID: "reapplyTask", statuses: []int{ok, notFound, conflict},
			summary: "Move an open task to a policy as it now stands, keeping elapsed time.",
		}, reapplyTask),
		withHandler(route{
			method: http.MethodDelete, path: "/v1/tasks/{id}", operationID: "releaseTask", statuses: []int{ok, notFound},
			summary: "Stop tracking a task, and leave it running.",
		}, releaseTask),
		withHandler(route{
			method: post, path: "/v1/tasks/{id}/events", operationID: "relayEvent", statuses: []int{accepted, notFound},
			summary: "Relay an A2A stream event, 1.0 or 0.3, as it was received. It restarts the idle clock, and brings the next look forward.",
		}, relayEvent),
		withHandler(route{
			method: post, path: PushPath + "{id}", operationID: "push", public: true, statuses: []int{accepted, http.StatusUnauthorized},
			summary: "Take an agent's push notification, on the task's own token. It exists only if some agent has push.",
		}, push),
		withHandler(route{
			method: get, path: "/v1/agents", operationID: "listAgents", statuses: []int{ok},
			summary: "List the configured agents, and who is paused.",
		}, listAgents),
		withHandler(route{
			method: post, path: "/v1/agents/{name}/pause", operationID: "pauseAgent", statuses: []int{ok, notFound},
			summary: "Hold back every clock's cancel for an agent's tasks.",
		}, pauseAgent),
		withHandler(route{
			method: post, path: "/v1/agents/{name}/resume", operationID: "resumeAgent", statuses: []int{ok, notFound},
			summary: "End a pause. Held cancels follow within about a minute.",
		}, resumeAgent),
		withHandler(route{
			method: get, path: "/v1/sender-settings", operationID: "getSenderSettings", statuses: []int{ok},
			summary: "Ask whether a sender may stamp a new task's message, and with what limit.",
		}, getSenderSettings),
		withHandler(route{
			method: get, path: "/v1/policies", operationID: "listPolicies", statuses: []int{ok},
			summary: "List the policies in force.",
		}, listPolicies),
		withHandler(route{
			method: get, path: "/.well-known/useby.json", operationID: "listPublishedPolicies", public: true, indent: true, statuses: []int{ok},
			summary: "List the policies that are marked publish, for people and programs.",
		}, listPublishedPolicies),
		withHandler(route{
			method: get, path: "/healthz", operationID: "health", public: true, statuses: []int{ok},
			summary: "Say that the API is up.",
		}, health),
		withHandler(route{
			method: get, path: "/openapi.json", operationID: "openapi", public: true, statuses: []int{ok},
			summary: "Get this document.",
		}, openAPIDocument),
	}
}
