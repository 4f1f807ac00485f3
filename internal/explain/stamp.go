package explain

import (
	"fmt"
	"slices"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/api"
)

// HoldsStamp reports whether a task that useby is leaving alone may be stopped by its agent.
func HoldsStamp(t api.Task) bool {
	return !t.Stamp.IsZero() && (t.Phase == api.PhaseWatching || t.Outcome == api.OutcomeReleased)
}

// Stamp says that nothing done in useby moves a task's stamp. It is empty if the task has none.
func Stamp(t api.Task, now time.Time) string {
	if !HoldsStamp(t) {
		return ""
	}
	return fmt.Sprintf("It was stamped with %s (%s). An agent that obeys the stamp stops it then, despite any renewal, pause or release.",
		LocalTime(t.Stamp, now), humanize.Relative(t.Stamp, now))
}

// Stamps is Stamp for several tasks.
func Stamps(tasks []api.Task, now time.Time) string {
	stamped := slices.DeleteFunc(slices.Clone(tasks), func(t api.Task) bool { return !HoldsStamp(t) })
	if len(stamped) == 0 {
		return ""
	}
	first := slices.MinFunc(stamped, func(a, b api.Task) int { return a.Stamp.Compare(b.Stamp) })
	return fmt.Sprintf("Stamped: %s, the earliest for %s (%s, %s). An agent that obeys a stamp stops its task then, despite any renewal, pause or release.",
		humanize.Count(len(stamped), "task"), LocalTime(first.Stamp, now), humanize.Relative(first.Stamp, now), first.ID)
}
