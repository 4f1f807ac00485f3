package receiver

import (
	"sync"
	"sync/atomic"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

// cancelCounts lets a call of Execute see that its task is being cancelled. The SDK ends the
// call's context only later.
type cancelCounts struct {
	mu    sync.Mutex
	tasks map[a2a.TaskID]*cancelCount
}

// cancelCount is how many calls of Cancel for a task are running or were accepted.
type cancelCount struct {
	atomic.Int32
	holders int
}

// hold returns a task's count, which is kept until every holder has released it.
func (c *cancelCounts) hold(id a2a.TaskID) (count *cancelCount, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if count = c.tasks[id]; count == nil {
		count = new(cancelCount)
		c.tasks[id] = count
	}
	count.holders++
	return count, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if count.holders--; count.holders == 0 {
			delete(c.tasks, id)
		}
	}
}
