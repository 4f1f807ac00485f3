// Package survey lists an agent's open tasks for `useby adopt` to show, and finds what
// would stop their adoption. It registers nothing.
package survey

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/task"
)

// Result is what an agent reported about its tasks, for a person to review before adoption.
type Result struct {
	// Open holds each open task once.
	Open []adopt.Listed
	// Unreadable counts the entries of a list that had no id or no known state.
	Unreadable int

	// The remaining fields cover the given ids that are not open tasks.
	Ended   int
	Unknown []string
	Failed  []Failure
}

// Failure is a task that could not be looked up or registered.
type Failure struct {
	TaskID string `json:"taskId"`
	Error  string `json:"error"`
}

// List pages through all of an agent's open tasks. It calls progress with the count so far.
func List(ctx context.Context, pool Pool, settings config.Agent, progress func(int)) (Result, error) {
	var result Result
	pass, indexes := &control.Pass{States: adopt.OpenStates()}, map[string]int{}
	for len(pass.States) > 0 {
		progress(len(result.Open))
		tasks, err := adopt.Next(ctx, retryingPool{pool}, settings, pass)
		if err != nil {
			return Result{}, err
		}
		for _, t := range tasks {
			// A task that changes during the pass can be listed again.
			if i, seen := indexes[t.TaskID]; seen {
				result.Open[i] = t
			} else {
				indexes[t.TaskID], result.Open = len(result.Open), append(result.Open, t)
			}
		}
	}
	result.Unreadable = pass.Skipped
	return result, nil
}

// LookUp gets each task by its id. The ids must be distinct. It calls progress with the
// count so far, from one goroutine at a time.
func LookUp(ctx context.Context, pool Pool, settings config.Agent, ids []string, progress func(int)) (Result, error) {
	var (
		tasks, errs = make([]adopt.Listed, len(ids)), make([]error, len(ids))
		group       errgroup.Group
		mu          sync.Mutex
		done        int
	)
	group.SetLimit(settings.MaxConcurrent)
	for i, id := range ids {
		group.Go(func() error {
			tasks[i], errs[i] = retryingPool{pool}.FindTask(ctx, settings.Name, id)
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}

	var result Result
	for i, t := range tasks {
		switch fault, _ := errors.AsType[*task.Fault](errs[i]); {
		case fault != nil && fault.Kind == task.FaultNotFound:
			result.Unknown = append(result.Unknown, ids[i])
		case errs[i] != nil:
			result.Failed = append(result.Failed, Failure{ids[i], errs[i].Error()})
		case t.Tenant != settings.Tenant:
			return Result{}, adopt.ErrTenant
		case t.State.Terminal():
			result.Ended++
		default:
			result.Open = append(result.Open, t)
		}
	}
	return result, nil
}
