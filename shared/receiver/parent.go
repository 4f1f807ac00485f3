package receiver

import (
	"context"
	"iter"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/deadline"
)

// executeAsParent runs the executor so that its task is the parent of those that it delegates.
func (w *wrapper) executeAsParent(ctx context.Context, run *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	ctx = deadline.WithoutParent(ctx)
	if w.options.Agent != "" {
		own := api.Parent{Agent: w.options.Agent, TaskID: string(run.TaskID), Tenant: run.Tenant}
		ctx = parentUntilDone{Context: ctx, working: deadline.WithParent(ctx, own)}
	}
	return w.AgentExecutor.Execute(ctx, run)
}

// parentUntilDone is a context that has a parent only until it ends. An executor that sends
// a message after that is undoing its work or serving another task, so the new task must live.
type parentUntilDone struct {
	context.Context
	working context.Context
}

func (c parentUntilDone) Value(key any) any {
	if c.Err() == nil {
		return c.working.Value(key)
	}
	return c.Context.Value(key)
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
