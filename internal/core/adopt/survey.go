package adopt

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/task"
)

// Survey is what an agent said of its tasks, for a person to weigh before any is adopted.
type Survey struct {
	// Open holds each open task once.
	Open []agent.Listed
	// Unreadable counts the entries of a list that had no id or no known state.
	Unreadable int

	// The rest accounts for the given ids that are not of open tasks.
	Ended   int
	Unknown []string
	Failed  []Failure
}

// Failure is a task that could not be looked up or registered.
type Failure struct {
	TaskID string `json:"taskId"`
	Error  string `json:"error"`
}

// List makes one whole pass over an agent's open tasks. It tells progress how many
// it has so far.
func List(ctx context.Context, pool Pool, settings config.Agent, progress func(int)) (Survey, error) {
	var survey Survey
	pass, places := &control.Pass{States: OpenStates()}, map[string]int{}
	for len(pass.States) > 0 {
		progress(len(survey.Open))
		tasks, err := Next(ctx, patient{pool}, settings, pass)
		if err != nil {
			return Survey{}, err
		}
		for _, t := range tasks {
			// A task that changes during the pass can be listed again.
			if i, seen := places[t.TaskID]; seen {
				survey.Open[i] = t
			} else {
				places[t.TaskID], survey.Open = len(survey.Open), append(survey.Open, t)
			}
		}
	}
	survey.Unreadable = pass.Skipped
	return survey, nil
}

// LookUp asks an agent about each of some distinct ids. It tells progress how many
// it has asked about, from one goroutine at a time.
func LookUp(ctx context.Context, pool Pool, settings config.Agent, ids []string, progress func(int)) (Survey, error) {
	var (
		tasks, errs = make([]agent.Listed, len(ids)), make([]error, len(ids))
		group       errgroup.Group
		mu          sync.Mutex
		done        int
	)
	group.SetLimit(settings.MaxConcurrent)
	for i, id := range ids {
		group.Go(func() error {
			tasks[i], errs[i] = patient{pool}.FindTask(ctx, settings.Name, id)
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return Survey{}, err
	}

	var survey Survey
	for i, t := range tasks {
		switch fault, _ := errors.AsType[*task.Fault](errs[i]); {
		case fault != nil && fault.Kind == task.FaultNotFound:
			survey.Unknown = append(survey.Unknown, ids[i])
		case errs[i] != nil:
			survey.Failed = append(survey.Failed, Failure{ids[i], errs[i].Error()})
		case t.Tenant != settings.Tenant:
			return Survey{}, errTenant
		case t.State.Terminal():
			survey.Ended++
		default:
			survey.Open = append(survey.Open, t)
		}
	}
	return survey, nil
}
