package console

import (
	"time"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
)

// moment is a time as its reader sees it.
type moment struct{ At, now time.Time }

func (r *request) moment(at time.Time) moment { return moment{at.In(r.now.Location()), r.now} }

// ISO is the time for a script.
func (m moment) ISO() string { return m.At.UTC().Format("2006-01-02T15:04:05.000Z") }

// UTC is the time for comparing with logs.
func (m moment) UTC() string { return m.At.UTC().Format(time.DateTime) + " UTC" }

// Local is the time in the reader's zone, with the date unless it is today.
func (m moment) Local() string {
	return explain.LocalTime(m.At, m.now) + m.At.Format(":05")
}

// Relative is how long ago the time was, or how soon it is.
func (m moment) Relative() string { return humanize.Relative(m.At, m.now) }
