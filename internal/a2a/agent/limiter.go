package agent

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/useby/useby/internal/core/task"
)

// gate lets a bounded number of callers through to an agent, urgent ones first, and
// turns them away while its breaker says so.
type gate struct {
	now func() time.Time

	mu   sync.Mutex
	room int
	// urgent and routine hold the *pass of each caller that is waiting.
	urgent, routine list.List
	breaker         breaker
}

// pass is one caller's place at the gate.
type pass struct {
	// decided is closed once the caller is inside or has a refusal.
	decided chan struct{}
	inside  bool
	refusal *task.Fault
}

func (g *gate) enter(ctx context.Context, urgent bool) (*pass, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	p, queue := &pass{decided: make(chan struct{})}, &g.routine
	if urgent {
		queue = &g.urgent
	}
	g.mu.Lock()
	place := queue.PushBack(p)
	g.serve()
	g.mu.Unlock()

	select {
	case <-p.decided:
		if p.refusal != nil {
			return nil, p.refusal
		}
		return p, nil
	case <-ctx.Done():
		g.mu.Lock()
		queue.Remove(place)
		g.mu.Unlock()
		// It may have been let in at the same moment.
		g.leave(p)
		return nil, ctx.Err()
	}
}

// leave gives back the room of a pass, if it has any.
func (g *gate) leave(p *pass) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if p.inside {
		p.inside = false
		g.room++
		g.breaker.left(p)
		g.serve()
	}
}

// serve decides for every waiting caller that can be decided for.
func (g *gate) serve() {
	now := g.now()
	for _, queue := range []*list.List{&g.urgent, &g.routine} {
		for first := queue.Front(); first != nil; first = queue.Front() {
			p := first.Value.(*pass)
			if p.refusal = g.breaker.admit(p, now, g.room > 0); p.refusal == nil {
				if g.room <= 0 {
					return
				}
				p.inside = true
				g.room--
			}
			queue.Remove(first)
			close(p.decided)
		}
	}
}

// report tells the breaker how a call went. failed is nil if it went well.
func (g *gate) report(p *pass, failed *failure) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.breaker.report(p, g.now(), failed)
	g.serve()
}

// held returns a fault while the agent's Retry-After lasts.
func (g *gate) held() *task.Fault {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.breaker.held(g.now())
}
