package demo

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/useby/useby/internal/a2a/sampleagent"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
	"github.com/useby/useby/shared/policy"
)

const (
	progressEvery = 20 * time.Second
	// afterRenewal is how soon a task finishes once a person has renewed it.
	afterRenewal = 45 * time.Second
)

// workload plays the senders and the agents. It replaces a task only when that has closed, so
// the number of open tasks is bounded whatever people do in the console.
type workload struct {
	api    *client.Client
	agents map[string]*sampleagent.Agent
	clock  wallclock.Clock
	jobs   []*job
}

// job is a task that has been started in a role, with its children.
type job struct {
	role
	id                   string
	task                 *sampleagent.Task
	finishAt, progressAt time.Time
	children             []*job
}

func (w *workload) open(ctx context.Context) error {
	for _, o := range openings() {
		j, err := w.start(ctx, o, pickCustomer(), nil)
		if err != nil {
			return err
		}
		w.jobs = append(w.jobs, j)
	}
	return nil
}

func pickCustomer() string { return customers[rand.N(len(customers))] }

func (w *workload) start(ctx context.Context, o opening, customer string, parent *api.Parent) (*job, error) {
	task, err := w.agents[o.agent].NewTask(ctx, sampleagent.Script{State: o.state, OnCancel: o.onCancel})
	if err != nil {
		return nil, err
	}
	now := w.clock.Now()
	registration := api.Registration{
		Agent: o.agent, TaskID: task.ID, ContextID: task.ContextID, Policy: o.policy, TTL: policy.Duration(o.ttl), Parent: parent,
		Labels: map[string]string{"customer": customer, "kind": o.kind},
	}
	if o.age > 0 {
		registration.CreatedAt = now.Add(-o.age)
	}
	registered, _, err := w.api.Register(ctx, registration)
	if err != nil {
		return nil, err
	}
	j := &job{role: o.role, id: registered.ID, task: task, finishAt: now.Add(cmp.Or(o.left, o.takes/2+rand.N(o.takes/2)))}
	for _, r := range o.children {
		child, err := w.start(ctx, opening{role: r, age: o.age / 2}, customer, &api.Parent{Agent: o.agent, TaskID: task.ID})
		if err != nil {
			return nil, err
		}
		j.children = append(j.children, child)
	}
	return j, nil
}

// step moves every task on, and replaces those that have closed.
func (w *workload) step(ctx context.Context) error {
	open := map[string]api.Task{}
	for t, err := range w.api.Tasks(ctx, api.Filter{Open: true}) {
		if err != nil {
			return err
		}
		open[t.ID] = t
	}
	for i, j := range w.jobs {
		running, err := j.advance(ctx, open, w.clock.Now())
		if err == nil && !running {
			w.jobs[i], err = w.start(ctx, opening{role: j.role}, pickCustomer(), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// advance reports whether the job or any of its descendants is still open.
func (j *job) advance(ctx context.Context, open map[string]api.Task, now time.Time) (running bool, _ error) {
	waiting := false
	for _, child := range j.children {
		childRunning, err := child.advance(ctx, open, now)
		if err != nil {
			return false, err
		}
		waiting = waiting || childRunning
	}
	t, isOpen := open[j.id]
	if !isOpen {
		j.task.Forget()
		return waiting, nil
	}
	if soon := now.Add(afterRenewal); !t.RenewedUntil.IsZero() && soon.Before(j.finishAt) {
		j.finishAt = soon
	}
	var err error
	switch {
	case !waiting && !now.Before(j.finishAt):
		err = j.task.Set(ctx, api.StateCompleted, "")
	case j.progresses && !now.Before(j.progressAt):
		j.progressAt = now.Add(progressEvery)
		err = j.task.Chunk(ctx, "More of the result.")
	}
	// A task that has ended, perhaps by a cancel a moment ago, refuses every change.
	if j.task.State().Terminal() {
		return true, nil
	}
	return true, err
}
