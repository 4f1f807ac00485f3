package sampleagent

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/useby/useby/shared/api"
)

// faultInjector wraps the SDK's handler. It records each call, and injects the faults that
// an executor cannot cause.
type faultInjector struct {
	a2asrv.RequestHandler
	agent *Agent
}

func (s faultInjector) GetTask(ctx context.Context, req *a2a.GetTaskRequest) (*a2a.Task, error) {
	t := s.agent.task(req.ID)
	if t != nil {
		t.record(&t.looks)
		select {
		case <-time.After(t.lookTime):
		case <-ctx.Done():
		}
	}
	if err := s.injectFault(ctx, t, req.Tenant); err != nil {
		return nil, err
	}
	found, err := s.RequestHandler.GetTask(ctx, req)
	if err == nil && t != nil && t.stampsReads {
		found.Status.Timestamp = new(time.Now())
	}
	return found, err
}

func (s faultInjector) CancelTask(ctx context.Context, req *a2a.CancelTaskRequest) (*a2a.Task, error) {
	t := s.agent.task(req.ID)
	if t != nil {
		t.record(&t.cancels)
	}
	if err := s.injectFault(ctx, t, req.Tenant); err != nil {
		return nil, err
	}
	if t != nil {
		switch behaviour, _ := t.behaviour(); behaviour {
		case StillRunning:
			return s.RequestHandler.GetTask(ctx, &a2a.GetTaskRequest{ID: req.ID, Tenant: req.Tenant})
		case FinishFirst:
			// This fails only if the task has ended already.
			_ = t.Set(ctx, api.StateCompleted, "done just in time")
		case Fail:
			_ = t.Set(ctx, api.StateFailed, ErrorText)
		}
	}
	return s.RequestHandler.CancelTask(ctx, req)
}

func (s faultInjector) CreateTaskPushConfig(ctx context.Context, req *a2a.PushConfig) (*a2a.PushConfig, error) {
	if err := s.injectFault(ctx, s.agent.task(req.TaskID), req.Tenant); err != nil {
		return nil, err
	}
	return s.RequestHandler.CreateTaskPushConfig(ctx, req)
}

func (s faultInjector) ListTasks(ctx context.Context, req *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	if err := s.injectFault(ctx, nil, req.Tenant); err != nil {
		return nil, err
	}
	if !s.agent.options.ListTasks {
		return nil, a2a.ErrUnsupportedOperation
	}
	page, err := s.RequestHandler.ListTasks(ctx, req)
	if err != nil {
		return nil, err
	}
	page.Tasks = slices.DeleteFunc(page.Tasks, func(listed *a2a.Task) bool { return s.agent.task(listed.ID) == nil })
	return page, nil
}

// injectFault returns the error for a call, if any. t is nil unless the call is about a
// known task.
func (s faultInjector) injectFault(ctx context.Context, t *Task, tenant string) error {
	if s.agent.hanging.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	if tenant != s.agent.options.Tenant {
		return a2a.ErrTaskNotFound
	}
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.outage:
		return unavailable(ctx)
	case t.hidden > 0:
		t.hidden--
		return a2a.ErrTaskNotFound
	case t.hidden < 0, !t.session.sentWith(ctx):
		return a2a.ErrTaskNotFound
	}
	return nil
}

// sentWith reports whether the call has the credential's header, or none is required.
func (c Credential) sentWith(ctx context.Context) bool {
	header, _ := ctx.Value(headerKey{}).(http.Header)
	return header.Get(c.Header) == c.Value
}

func (t *Task) record(arrivals *[]time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*arrivals = append(*arrivals, time.Now())
}
