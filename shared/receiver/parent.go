package receiver

import (
	"context"
	"iter"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
)

// executeAsParent runs the executor so that its task is the parent of those that it delegates,
// until the task begins to stop or to wait. An executor that sends a message after that is
// undoing its work or serving another task, so the new task must live.
func (w *wrapper) executeAsParent(ctx context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	ctx = deadline.WithoutParent(ctx)
	if w.options.Agent == "" {
		return w.AgentExecutor.Execute(ctx, run)
	}
	return func(yield func(a2a.Event, error) bool) {
		cancels, release := w.cancels.hold(run.TaskID)
		defer release()
		own := api.Parent{Agent: w.options.Agent, TaskID: string(run.TaskID), Tenant: run.Tenant}
		call := &parentWhileWorking{Context: ctx, withParent: deadline.WithParent(ctx, own), cancels: cancels}
		defer call.ended.Store(true)
		for event, err := range w.AgentExecutor.Execute(call, run) {
			if endsCall(event, err) {
				call.ended.Store(true)
			}
			if !yield(event, err) {
				call.ended.Store(true)
				return
			}
		}
	}
}

// cancelWithoutParent runs the executor's Cancel. The task is no parent from then on, unless Cancel refuses.
func (w *wrapper) cancelWithoutParent(ctx context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		cancels, release := w.cancels.hold(run.TaskID)
		defer release()
		cancels.Add(1)
		decided := false
		// A caller in this process may have a parent, but work that undoes a task must outlive that.
		for event, err := range w.AgentExecutor.Cancel(deadline.WithoutParent(ctx), run) {
			if err != nil && !decided {
				cancels.Add(-1)
			}
			decided = decided || endsCall(event, err)
			if !yield(event, err) {
				return
			}
		}
	}
}

// parentWhileWorking is the context of one call of Execute.
type parentWhileWorking struct {
	context.Context
	withParent context.Context
	cancels    *cancelCount
	ended      atomic.Bool
}

func (c *parentWhileWorking) Value(key any) any {
	// A call made under the context can time out on a timer of its own, a moment before it does.
	end, timed := c.Deadline()
	if c.ended.Load() || c.cancels.Load() > 0 || c.Err() != nil || timed && !time.Now().Before(end) {
		return c.Context.Value(key)
	}
	return c.withParent.Value(key)
}

// withoutSendersParent hides the parent that the incoming message names. An executor that
// forwards the message would otherwise give its own parent to its child.
func withoutSendersParent(run *a2asrv.ExecutorContext) *a2asrv.ExecutorContext {
	if run.Message == nil {
		return run
	}
	if parent, err := deadline.ReadParent(run.Message.Metadata); err == nil && parent == (api.Parent{}) {
		return run
	}
	run = new(*run)
	run.Message = deadline.StampParent(run.Message, api.Parent{})
	return run
}
