package sender

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/shared/client"
)

const (
	// rest is the time between rounds, in each of which a task is relayed once at most.
	rest       = 2 * time.Second
	roundWidth = 8
	// mostTasks bounds both the tasks in a round and each generation of those remembered.
	mostTasks = 4096
)

// relay tells useby that tasks have changed. It may drop an event rather than hold up
// the caller: useby always looks before it cancels, and a later event restarts the idle clock.
type relay struct {
	useby      *client.Client
	options    Options
	background *background

	mu sync.Mutex
	// recent and older hold useby's ids for the tasks registered here.
	recent, older map[a2a.TaskID]string
	// changed holds the next round. It is nil while no goroutine is relaying.
	changed map[a2a.TaskID]string
	// hurry is closed, and flushing set, when that goroutine is to stop resting.
	hurry    chan struct{}
	flushing bool
}

func (r *relay) remember(task a2a.TaskID, id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keep(task, id)
}

func (r *relay) keep(task a2a.TaskID, id string) {
	if r.recent == nil || len(r.recent) >= mostTasks {
		r.recent, r.older = map[a2a.TaskID]string{}, r.recent
	}
	r.recent[task] = id
}

func (r *relay) add(task a2a.TaskID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := cmp.Or(r.recent[task], r.older[task])
	if id == "" || len(r.changed) >= mostTasks {
		return
	}
	r.keep(task, id)
	if r.changed == nil {
		r.changed, r.hurry = map[a2a.TaskID]string{}, make(chan struct{})
		r.background.run(r.work)
	}
	r.changed[task] = id
}

// skipRest has the present goroutine, if there is one, rest no more.
func (r *relay) skipRest() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed != nil && !r.flushing {
		r.flushing = true
		close(r.hurry)
	}
}

func (r *relay) work() {
	for round, hurry := r.next(); round != nil; round, hurry = r.next() {
		r.send(round)
		select {
		case <-time.After(rest):
		case <-hurry:
		}
	}
}

// next takes the next round. If there is none, the goroutine must end.
func (r *relay) next() (round map[a2a.TaskID]string, hurry <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.changed) == 0 {
		r.changed, r.flushing = nil, false
		return nil, nil
	}
	round, r.changed = r.changed, map[a2a.TaskID]string{}
	return round, r.hurry
}

// change is a stream event with nothing in it but its task's id, which is all that
// useby reads.
type change struct {
	StatusUpdate struct {
		TaskID a2a.TaskID `json:"taskId"`
	} `json:"statusUpdate"`
}

func (r *relay) send(round map[a2a.TaskID]string) {
	ctx, stop := context.WithTimeout(context.Background(), r.options.Timeout)
	defer stop()
	var group errgroup.Group
	group.SetLimit(roundWidth)
	for task, id := range round {
		group.Go(func() error {
			var event change
			event.StatusUpdate.TaskID = task
			body, _ := json.Marshal(event) // It holds only text.
			return r.useby.Relay(ctx, id, body)
		})
	}
	if err := group.Wait(); err != nil {
		r.options.OnError(context.Background(), fmt.Errorf("could not relay a change, which useby will see at its next look: %w", err))
	}
}
