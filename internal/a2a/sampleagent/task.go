package sampleagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aevent"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	"github.com/a2aproject/a2a-go/v2/log"

	"github.com/useby/useby/shared/api"
)

// Script says how a new task starts out.
type Script struct {
	// State is working if it is empty.
	State    api.State
	OnCancel Behaviour
	// Session, if set, hides the task from a call that lacks this header, as a
	// platform that keeps each session on a machine of its own would.
	Session Credential
	// StampsReads gives the status the time of each GetTask.
	StampsReads bool
	// LookTime is how long each GetTask takes.
	LookTime time.Duration
}

// Task controls one of the agent's tasks. Only these methods and a cancel change the task.
type Task struct {
	ID, ContextID string

	agent       *Agent
	session     Credential
	stampsReads bool
	lookTime    time.Duration

	mu       sync.Mutex
	onCancel Behaviour
	// changed is closed and replaced whenever onCancel changes.
	changed        chan struct{}
	hidden         int
	outage         bool
	looks, cancels []time.Time
	cancelMetadata []byte
}

var states = map[api.State]a2a.TaskState{
	api.StateSubmitted:     a2a.TaskStateSubmitted,
	api.StateWorking:       a2a.TaskStateWorking,
	api.StateInputRequired: a2a.TaskStateInputRequired,
	api.StateAuthRequired:  a2a.TaskStateAuthRequired,
	api.StateCompleted:     a2a.TaskStateCompleted,
	api.StateFailed:        a2a.TaskStateFailed,
	api.StateCanceled:      a2a.TaskStateCanceled,
	api.StateRejected:      a2a.TaskStateRejected,
}

// NewTask sends the agent a message, and returns the task that it starts.
func (a *Agent) NewTask(ctx context.Context, script Script) (*Task, error) {
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("Follow the script."))
	result, err := a.direct.SendMessage(context.WithValue(ctx, scriptedKey{}, true), &a2a.SendMessageRequest{Message: message})
	if err != nil {
		return nil, fmt.Errorf("sample agent: %w", err)
	}
	t := a.newTask(result.TaskInfo(), script.OnCancel)
	t.session, t.stampsReads, t.lookTime = script.Session, script.StampsReads, script.LookTime
	if err := t.Set(ctx, cmp.Or(script.State, api.StateWorking), ""); err != nil {
		return nil, err
	}
	a.tasks.Store(a2a.TaskID(t.ID), t)
	return t, nil
}

func (a *Agent) newTask(info a2a.TaskInfo, onCancel Behaviour) *Task {
	return &Task{ID: string(info.TaskID), ContextID: info.ContextID, agent: a, onCancel: onCancel, changed: make(chan struct{})}
}

func (t *Task) info() a2a.TaskInfo {
	return a2a.TaskInfo{TaskID: a2a.TaskID(t.ID), ContextID: t.ContextID}
}

// Set gives a task that has not ended a new status, with a message unless that is
// empty. When it returns, GetTask shows the status and any push has been sent.
func (t *Task) Set(ctx context.Context, state api.State, message string) error {
	wire, ok := states[state]
	if !ok {
		return fmt.Errorf("sample agent: %q is not an A2A state", state)
	}
	event := a2a.NewStatusUpdateEvent(t.info(), wire, nil)
	if message != "" {
		event.Status.Message = a2a.NewMessageForTask(a2a.MessageRoleAgent, t.info(), a2a.NewTextPart(message))
	}
	return t.publish(ctx, func(*a2a.Task) a2a.Event { return event })
}

// Chunk adds text to the task's one artifact, and leaves its status alone.
func (t *Task) Chunk(ctx context.Context, text string) error {
	return t.publish(ctx, func(before *a2a.Task) a2a.Event {
		event := a2a.NewArtifactUpdateEvent(t.info(), "result", a2a.NewTextPart(text))
		event.Append = len(before.Artifacts) > 0
		return event
	})
}

// Answer adds a sender's message to the history, and leaves the status alone.
func (t *Task) Answer(ctx context.Context, text string) error {
	return t.publish(ctx, func(before *a2a.Task) a2a.Event {
		after := *before
		after.History = append(slices.Clone(before.History), a2a.NewMessageForTask(a2a.MessageRoleUser, t.info(), a2a.NewTextPart(text)))
		return &after
	})
}

// publish does what the SDK does with an executor's event: apply it, store the
// result and push it.
func (t *Task) publish(ctx context.Context, next func(before *a2a.Task) a2a.Event) error {
	ctx = log.AttachLogger(ctx, discardLog)
	event, err := t.apply(ctx, next)
	for errors.Is(err, taskstore.ErrConcurrentModification) {
		event, err = t.apply(ctx, next)
	}
	if err != nil {
		return fmt.Errorf("sample agent: task %s: %w", t.ID, err)
	}
	for _, config := range t.pushConfigs(ctx) {
		if err := t.agent.pusher.SendPush(ctx, config, event); err != nil {
			return fmt.Errorf("sample agent: task %s: %w", t.ID, err)
		}
	}
	return nil
}

func (t *Task) apply(ctx context.Context, next func(before *a2a.Task) a2a.Event) (a2a.Event, error) {
	before, err := t.agent.store.Get(ctx, a2a.TaskID(t.ID))
	if err != nil {
		return nil, err
	}
	if before.Task.Status.State.Terminal() {
		return nil, fmt.Errorf("it is already %s", stateOf(before.Task))
	}
	event := next(before.Task)
	after, err := a2aevent.ApplyShallowUpdate(before.Task, event)
	if err != nil {
		return nil, err
	}
	_, err = t.agent.store.Update(ctx, &taskstore.UpdateRequest{Task: after, Event: event, PrevTask: before.Task, PrevVersion: before.Version})
	return event, err
}

// State returns the task's true state, whatever callers are being told.
func (t *Task) State() api.State {
	stored, err := t.agent.store.Get(context.Background(), a2a.TaskID(t.ID))
	if err != nil {
		return api.StateUnknown
	}
	return stateOf(stored.Task)
}

func stateOf(task *a2a.Task) api.State {
	for state, wire := range states {
		if wire == task.Status.State {
			return state
		}
	}
	return api.StateUnknown
}

// PushURLs returns the URL of each of the task's push configurations, sorted.
func (t *Task) PushURLs() []string {
	var urls []string
	for _, config := range t.pushConfigs(context.Background()) {
		urls = append(urls, config.URL)
	}
	return urls
}

// PushToken returns the token that the task's pushes to url carry, if any.
func (t *Task) PushToken(url string) string {
	for _, config := range t.pushConfigs(context.Background()) {
		if config.URL == url {
			return config.Token
		}
	}
	return ""
}

// PushTo sets a push configuration, as the task's sender would.
func (t *Task) PushTo(ctx context.Context, url string) error {
	_, err := t.agent.direct.CreateTaskPushConfig(ctx, &a2a.PushConfig{TaskID: a2a.TaskID(t.ID), URL: url})
	return err
}

func (t *Task) pushConfigs(ctx context.Context) []*a2a.PushConfig {
	// The store is in memory, and cannot fail.
	configs, _ := t.agent.pushConfigs.List(ctx, a2a.TaskID(t.ID))
	slices.SortFunc(configs, func(a, b *a2a.PushConfig) int { return strings.Compare(a.URL, b.URL) })
	return configs
}

// OnCancel sets the behaviour for later cancels.
func (t *Task) OnCancel(behaviour Behaviour) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.changed)
	t.onCancel, t.changed = behaviour, make(chan struct{})
}

func (t *Task) behaviour() (now Behaviour, changed <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.onCancel, t.changed
}

// Hide makes the next n calls about the task get TaskNotFound, or every call if n
// is negative.
func (t *Task) Hide(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hidden = n
}

// Outage makes calls about the task get 503 while it is on.
func (t *Task) Outage(on bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.outage = on
}

// Looks returns when each GetTask for the task arrived, answered or not.
func (t *Task) Looks() []time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.looks)
}

// Cancels returns when each CancelTask for the task arrived, answered or not.
func (t *Task) Cancels() []time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.cancels)
}

// CancelMetadata returns, as JSON, the metadata of the last cancel that reached the executor.
func (t *Task) CancelMetadata() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.cancelMetadata)
}
