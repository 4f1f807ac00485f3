package refresh

import (
	"context"
	"sync"
	"time"
)

// Lambda gives no signal of a freeze, so a fetch reads the clock every beatInterval. A gap
// longer than freezeGap means that the process was not running.
const (
	beatInterval = 100 * time.Millisecond
	freezeGap    = 500 * time.Millisecond
)

// fetch is one call of a Value's Fetch. The Value's lock guards lastBeat and frozen.
type fetch struct {
	cancel context.CancelFunc
	// done is closed when the fetch has ended or been abandoned.
	done chan struct{}
	// waitUntil is when callers that have a usable value stop waiting, in real time.
	waitUntil time.Time

	lastBeat time.Time
	frozen   bool
}

// beat notes that the process is running, and reports whether the fetch has been frozen.
func (f *fetch) beat(now time.Time) (frozen bool) {
	// Round(0) compares wall clocks, since the monotonic one can stop with the machine.
	f.frozen = f.frozen || now.Round(0).Sub(f.lastBeat) > freezeGap
	f.lastBeat = now
	return f.frozen
}

func (f *fetch) heartbeat(mu *sync.Mutex, now func() time.Time) {
	ticker := time.NewTicker(beatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-f.done:
			return
		case <-ticker.C:
			mu.Lock()
			f.beat(now())
			mu.Unlock()
		}
	}
}

func (f *fetch) end() {
	f.cancel()
	close(f.done)
}

// wait reports whether the fetch ended before the caller gave up.
func (f *fetch) wait(ctx context.Context, hasValue bool) (ended bool) {
	var giveUp <-chan time.Time
	if hasValue {
		giveUp = time.After(time.Until(f.waitUntil))
	}
	select {
	case <-f.done:
		return true
	case <-giveUp:
	case <-ctx.Done():
	}
	return false
}
