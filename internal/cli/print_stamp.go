package cli

import (
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/shared/api"
)

func (s *styledWriter) warnOfStamp(t api.Task, now time.Time) {
	s.printIfAny(yellow, explain.Stamp(t, now))
}

func (s *styledWriter) warnOfStamps(tasks []api.Task, now time.Time) {
	s.printIfAny(yellow, explain.Stamps(tasks, now))
}
