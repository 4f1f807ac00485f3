package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

func registerTask(r *request, _ none, reg api.Registration) (int, api.Task, error) {
	result := r.control.Register(r.Context(), reg)
	return registeredStatus(result), result.Task, result.Err
}

func registeredStatus(result control.Registered) int {
	if result.Created {
		return http.StatusCreated
	}
	return http.StatusOK
}

// rawBatch is api.Batch with its items left undecoded, so that a bad item does not fail the others.
type rawBatch struct {
	Tasks []json.RawMessage `json:"tasks"`
}

func registerTasks(r *request, _ none, b rawBatch) (int, api.BatchResults, error) {
	if b.Tasks == nil {
		return 0, api.BatchResults{}, &task.Invalid{Field: "tasks", Text: "is required; give a list of registrations"}
	}
	if len(b.Tasks) > api.MaxBatch {
		return 0, api.BatchResults{}, &task.Invalid{Field: "tasks", Text: fmt.Sprintf(
			"has %d registrations; the most is %d, so send several batches", len(b.Tasks), api.MaxBatch)}
	}
	results := make([]api.BatchResult, len(b.Tasks))
	fail := func(i int, err error) {
		problem := r.problemFor(err)
		results[i] = api.BatchResult{Status: problem.Status, Error: problem}
	}
	var regs []api.Registration
	var indexes []int // The position in the batch of each of regs.
	for i, raw := range b.Tasks {
		var reg api.Registration
		if err := decodeObject(raw, &reg); err != nil {
			fail(i, err)
			continue
		}
		regs, indexes = append(regs, reg), append(indexes, i)
	}
	for i, result := range r.control.RegisterAll(r.Context(), regs) {
		if result.Err != nil {
			fail(indexes[i], result.Err)
			continue
		}
		results[indexes[i]] = api.BatchResult{Status: registeredStatus(result), Task: &result.Task}
	}
	return defaultStatus(api.BatchResults{Results: results}, nil)
}
