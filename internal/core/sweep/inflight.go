package sweep

import (
	"sync"

	"github.com/useby/useby/internal/core/store"
)

// busy holds the due time of each task that this process is sweeping. The store would
// make doubled work harmless; this spares the agent from it.
type busy struct{ due sync.Map }

// take reports whether nobody was handling the alarm. One for another due time goes
// ahead, since the sweep that set it may not have returned yet.
func (b *busy) take(alarm store.Wakeup) bool {
	due, _ := b.due.Swap(alarm.ID, alarm.Due)
	return due != alarm.Due
}

func (b *busy) drop(alarm store.Wakeup) { b.due.CompareAndDelete(alarm.ID, alarm.Due) }

func (b *busy) has(id string) bool {
	_, found := b.due.Load(id)
	return found
}
