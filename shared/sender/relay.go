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
	// relayInterval is the time between batches. A batch relays each task at most once.
	relayInterval    = 2 * time.Second
	relayConcurrency = 8
	// maxTasks limits the size of a batch, and of the maps recent and older.
	maxTasks = 4096
)

// relay tells useby that tasks have changed. It drops events rather than block the caller.
// That is safe: useby always looks before it cancels, and a later event restarts the idle
// clock.
type relay struct {
	useby      *client.Client
	options    Options
	background *background

	mu sync.Mutex
	// recent and older hold useby's ids for the tasks registered here.
	recent, older map[a2a.TaskID]string
	// changed holds the next batch. It is nil while no goroutine is relaying.
	changed map[a2a.TaskID]string
	// flush is closed, and flushing set, to make that goroutine stop waiting between batches.
	flush    chan struct{}
	flushing bool
}

func (r *relay) remember(task a2a.TaskID, id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rememberLocked(task, id)
}

func (r *relay) rememberLocked(task a2a.TaskID, id string) {
	if r.recent == nil || len(r.recent) >= maxTasks {
		r.recent, r.older = map[a2a.TaskID]string{}, r.recent
	}
	r.recent[task] = id
}

func (r *relay) add(task a2a.TaskID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	id := cmp.Or(r.recent[task], r.older[task])
	if id == "" || len(r.changed) >= maxTasks {
		return
	}
	r.rememberLocked(task, id)
	if r.changed == nil {
		r.changed, r.flush = map[a2a.TaskID]string{}, make(chan struct{})
		r.background.run(r.run)
	}
	r.changed[task] = id
}

// skipWait makes the running goroutine, if any, stop waiting between batches.
func (r *relay) skipWait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed != nil && !r.flushing {
		r.flushing = true
		close(r.flush)
	}
}

func (r *relay) run() {
	for batch, flush := r.next(); batch != nil; batch, flush = r.next() {
		r.send(batch)
		select {
		case <-time.After(relayInterval):
		case <-flush:
		}
	}
}

// next takes the next batch. If there is none, the goroutine must end.
func (r *relay) next() (batch map[a2a.TaskID]string, flush <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.changed) == 0 {
		r.changed, r.flushing = nil, false
		return nil, nil
	}
	batch, r.changed = r.changed, map[a2a.TaskID]string{}
	return batch, r.flush
}

// changeEvent is a stream event with nothing in it but its task's id, which is all that
// useby reads.
type changeEvent struct {
	StatusUpdate struct {
		TaskID a2a.TaskID `json:"taskId"`
	} `json:"statusUpdate"`
}

func (r *relay) send(batch map[a2a.TaskID]string) {
	ctx, stop := context.WithTimeout(context.Background(), r.options.Timeout)
	defer stop()
	var group errgroup.Group
	group.SetLimit(relayConcurrency)
	for task, id := range batch {
		group.Go(func() error {
			var event changeEvent
			event.StatusUpdate.TaskID = task
			body, _ := json.Marshal(event) // It holds only text.
			return r.useby.Relay(ctx, id, body)
		})
	}
	if err := group.Wait(); err != nil {
		r.options.OnError(context.Background(), fmt.Errorf("could not relay a change, which useby will see at its next look: %w", err))
	}
}
