package sampleagent

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

// Behaviour is what a task does when it is asked to cancel.
type Behaviour int

// The behaviours.
const (
	// Comply cancels the task.
	Comply Behaviour = iota
	// Refuse answers TaskNotCancelable.
	Refuse
	// Unsupported answers UnsupportedOperation.
	Unsupported
	// Hang does nothing, so that the SDK never answers.
	Hang
	// StillRunning answers with success and the task as it was.
	StillRunning
	// FinishFirst completes the task just as the cancel arrives.
	FinishFirst
	// Fail ends the task as failed.
	Fail
)

// ErrorText is the agent's own wording of a refusal, an outage or a wrong credential.
const ErrorText = "the sample agent would rather not"

// scriptedKey marks the context of NewTask's messages.
type scriptedKey struct{}

type executor struct{ agent *Agent }

// Execute starts a task. One that came over the network works until it is cancelled.
func (e executor) Execute(ctx context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		if ctx.Value(scriptedKey{}) != nil {
			// Until an execution ends or waits for input, the SDK holds goroutines and
			// buffers for it: too many for thousands of tasks.
			yield(&a2a.Task{ID: run.TaskID, ContextID: run.ContextID, Status: a2a.TaskStatus{State: a2a.TaskStateInputRequired}}, nil)
			return
		}
		e.agent.tasks.LoadOrStore(run.TaskID, e.agent.newTask(run.TaskInfo(), Comply))
		if run.StoredTask == nil && !yield(a2a.NewSubmittedTask(run, run.Message), nil) {
			return
		}
		yield(a2a.NewStatusUpdateEvent(run, a2a.TaskStateWorking, nil), nil)
	}
}

// Cancel does as the task's behaviour says.
func (e executor) Cancel(_ context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		t := e.agent.task(run.TaskID)
		if t == nil {
			yield(nil, a2a.ErrTaskNotFound)
			return
		}
		t.mu.Lock()
		t.cancelMetadata, _ = json.Marshal(run.Metadata)
		t.mu.Unlock()
		switch behaviour, changed := t.behaviour(); behaviour {
		case Refuse:
			yield(nil, fmt.Errorf("%s: %w", ErrorText, a2a.ErrTaskNotCancelable))
		case Unsupported:
			yield(nil, a2a.ErrUnsupportedOperation)
		case Hang:
			// The SDK joins every later cancel to this one, so it must end with the behaviour.
			select {
			case <-changed:
			case <-e.agent.closed.Done():
			}
			yield(nil, a2a.ErrTaskNotCancelable)
		default:
			yield(a2a.NewStatusUpdateEvent(run, a2a.TaskStateCanceled, nil), nil)
		}
	}
}
