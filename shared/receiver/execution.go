package receiver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aevent"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/useby/useby/shared/deadline"
)

// execution is one call of Execute for a task with a deadline. The executor and the
// deadline's timer both yield events through it, and only one of them ends the task.
type execution struct {
	run      *a2asrv.ExecutorContext
	usefulBy time.Time
	// cancel tells the executor that the deadline has ended its task.
	cancel func(*a2a.Task)

	mu    sync.Mutex
	yield func(a2a.Event, error) bool
	// task is nil until the executor has made one.
	task *a2a.Task
	// closed is true once nothing more may be yielded.
	closed bool
	// finished is true if the executor ended the task, or left it waiting, before the
	// deadline. The executor may still be cleaning up.
	finished bool
}

func (e *execution) runUntil(parent context.Context, end time.Time, execute a2asrv.AgentExecutorFunc) {
	ctx, stop := context.WithDeadlineCause(parent, end, ErrOverdue)
	defer stop()
	// A call made under ctx can time out on a timer of its own, a moment before ctx does.
	overdue := func() bool {
		return errors.Is(context.Cause(ctx), ErrOverdue) || ctx.Err() == nil && !time.Now().Before(end)
	}

	// The task must end on time even if the executor ignores its context. Such an executor
	// may not return until its Cancel is called.
	var watcher sync.WaitGroup
	returned := make(chan struct{})
	watcher.Go(func() {
		select {
		case <-ctx.Done():
		case <-returned:
		}
		if overdue() {
			e.expire()
		}
	})
	defer watcher.Wait()
	defer close(returned)

	for event, err := range execute(ctx, e.run) {
		if overdue() || !e.forward(event, err) {
			return
		}
	}
}

// forward yields one of the executor's events, and reports whether the executor should continue.
func (e *execution) forward(event a2a.Event, err error) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return false
	}
	event = withDeadline(event, e.usefulBy)
	if task, ok := event.(*a2a.Task); ok && task != nil {
		e.task = task
	}
	e.closed = !e.yield(event, err)
	e.finished = e.finished || endsCall(event, err)
	return !e.closed
}

// endsCall reports whether an executor that yields this has ended its task or left it waiting.
func endsCall(event a2a.Event, err error) bool {
	return err != nil || event != nil && a2aevent.IsFinal(event)
}

// expire ends the task, unless the executor got there first.
func (e *execution) expire() {
	e.mu.Lock()
	ends, task := !e.closed && !e.finished, e.task
	if ends {
		e.closed = true
		e.yield(e.finalEvent(a2a.TaskStateCanceled, "Stopped"), nil)
	}
	e.mu.Unlock()
	if ends && task != nil {
		e.cancel(task)
	}
}

// finalEvent returns the event that ends the task. It also creates the task if there is none yet.
func (e *execution) finalEvent(state a2a.TaskState, summary string) a2a.Event {
	why := overdueText(summary, e.usefulBy)
	update := a2a.NewStatusUpdateEvent(e.run, state, a2a.NewMessageForTask(a2a.MessageRoleAgent, e.run, a2a.NewTextPart(why)))
	if e.task != nil {
		return update
	}
	task := a2a.NewSubmittedTask(e.run, e.run.Message)
	task.Status = update.Status
	return withDeadline(task, e.usefulBy)
}

func overdueText(summary string, usefulBy time.Time) string {
	return fmt.Sprintf("%s: the result was useful only until %s.", summary, usefulBy.UTC().Format(time.RFC3339))
}

// withDeadline stores the deadline in the task's metadata, so that any replica finds it
// for a follow-up. It overwrites any other deadline, which an executor may have copied
// from a later message or from a delegated task.
func withDeadline(event a2a.Event, usefulBy time.Time) a2a.Event {
	switch e := event.(type) {
	case *a2a.Task:
		if e != nil && (!usefulBy.IsZero() || e.Metadata[deadline.URI] != nil) {
			task := *e
			task.Metadata = deadline.Set(e.Metadata, usefulBy)
			return &task
		}
	case *a2a.TaskStatusUpdateEvent:
		// The SDK merges an update's metadata into its task's.
		if e != nil && e.Metadata[deadline.URI] != nil {
			update := *e
			update.Metadata = deadline.Set(e.Metadata, usefulBy)
			return &update
		}
	}
	return event
}
