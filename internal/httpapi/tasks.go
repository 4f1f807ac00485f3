package httpapi

import (
	"cmp"

	"github.com/useby/useby/shared/api"
)

const defaultPageSize = 100

type listQuery struct {
	api.Filter
	Limit  int    `json:"limit,omitempty" minimum:"1" maximum:"1000" doc:"The most tasks on the page; 100 by default."`
	Cursor string `json:"cursor,omitempty" doc:"The nextCursor of the page before."`
}

func listTasks(r *request, q listQuery, _ none) (int, api.TaskList, error) {
	return defaultStatus(r.control.List(r.Context(), q.Filter, cmp.Or(q.Limit, defaultPageSize), q.Cursor))
}

func getSummary(r *request, q api.SummaryQuery, _ none) (int, api.Summary, error) {
	return defaultStatus(r.control.Summary(r.Context(), q))
}

func getTask(r *request, _, _ none) (int, api.Task, error) {
	return defaultStatus(r.control.Get(r.Context(), r.PathValue("id")))
}

func getTaskTree(r *request, _, _ none) (int, api.Tree, error) {
	return defaultStatus(r.control.Tree(r.Context(), r.PathValue("id")))
}

func getTaskClocks(r *request, q api.ClocksQuery, _ none) (int, api.Clocks, error) {
	return defaultStatus(r.control.Clocks(r.Context(), r.PathValue("id"), q))
}

func findTask(r *request, key api.TaskKey, _ none) (int, api.Task, error) {
	return defaultStatus(r.control.Find(r.Context(), key))
}

func renewTask(r *request, _ none, renewal api.Renewal) (int, api.Task, error) {
	return defaultStatus(r.control.Renew(r.Context(), r.PathValue("id"), renewal))
}

func cancelTask(r *request, _ none, why api.Why) (int, api.Task, error) {
	return defaultStatus(r.control.Cancel(r.Context(), r.PathValue("id"), why.Reason))
}

func reapplyTask(r *request, _ none, to api.Reapplication) (int, api.Task, error) {
	return defaultStatus(r.control.Reapply(r.Context(), r.PathValue("id"), to))
}

func releaseTask(r *request, query, body api.Why) (int, api.Task, error) {
	return defaultStatus(r.control.Release(r.Context(), r.PathValue("id"), cmp.Or(body.Reason, query.Reason)))
}
