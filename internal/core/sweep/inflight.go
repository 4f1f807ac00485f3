package sweep

import (
	"sync"

	"github.com/useby/useby/internal/core/store"
)

// inFlight holds the due time of each task that this process is sweeping. The store would
// make duplicate work harmless, but this spares the agent the extra calls.
type inFlight struct{ due sync.Map }

// start claims a wake-up, and reports false if it is being handled already. One for another
// due time goes ahead, because the sweep that scheduled it may not have returned yet.
func (f *inFlight) start(wakeup store.Wakeup) bool {
	due, _ := f.due.Swap(wakeup.ID, wakeup.Due)
	return due != wakeup.Due
}

func (f *inFlight) finish(wakeup store.Wakeup) { f.due.CompareAndDelete(wakeup.ID, wakeup.Due) }

func (f *inFlight) has(id string) bool {
	_, found := f.due.Load(id)
	return found
}
