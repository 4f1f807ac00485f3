package sampleagent

import (
	"context"
	"sync"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
)

// Forget frees the task's memory, if the agent is Forgetful. Calls about it then get TaskNotFound.
func (t *Task) Forget() {
	if store, ok := t.agent.store.(*forgetfulStore); ok {
		t.agent.tasks.Delete(a2a.TaskID(t.ID))
		store.byTask.Delete(a2a.TaskID(t.ID))
	}
}

func newStore(forgetful bool) taskstore.Store {
	if forgetful {
		return new(forgetfulStore)
	}
	return taskstore.NewInMemory(&taskstore.InMemoryStoreConfig{
		Authenticator: func(context.Context) (string, error) { return "sender", nil },
	})
}

// forgetfulStore keeps each task in an SDK store of its own, because those cannot delete a task.
type forgetfulStore struct{ byTask sync.Map }

func (s *forgetfulStore) storeOf(id a2a.TaskID) (taskstore.Store, bool) {
	found, _ := s.byTask.Load(id)
	store, ok := found.(taskstore.Store)
	return store, ok
}

func (s *forgetfulStore) Create(ctx context.Context, task *a2a.Task) (taskstore.TaskVersion, error) {
	store, _ := s.byTask.LoadOrStore(task.ID, newStore(false))
	return store.(taskstore.Store).Create(ctx, task)
}

func (s *forgetfulStore) Update(ctx context.Context, update *taskstore.UpdateRequest) (taskstore.TaskVersion, error) {
	if store, ok := s.storeOf(update.Task.ID); ok {
		return store.Update(ctx, update)
	}
	return taskstore.TaskVersionMissing, a2a.ErrTaskNotFound
}

func (s *forgetfulStore) Get(ctx context.Context, id a2a.TaskID) (*taskstore.StoredTask, error) {
	if store, ok := s.storeOf(id); ok {
		return store.Get(ctx, id)
	}
	return nil, a2a.ErrTaskNotFound
}

func (*forgetfulStore) List(context.Context, *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	return nil, a2a.ErrUnsupportedOperation
}
