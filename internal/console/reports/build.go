package reports

import (
	"errors"
	"fmt"
	"html/template"
	"time"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/analytics/report"
	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/humanize"
)

// maxTasks bounds a build's memory, which is a few hundred bytes for each task.
const maxTasks = 600_000

func (b *Builder) build(r Request, now time.Time, progress logscan.Progress) (_ template.HTML, err error) {
	defer func() {
		// As in an HTTP handler, a bug in a chart must not stop the process that enforces deadlines.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("building the report: %v", cause)
		}
	}()
	if err := b.ctx.Err(); err != nil {
		return "", err
	}
	selection := r.selection(now)
	selection.MaxTasks = b.maxTasks
	if !r.AllAgents {
		progress = inPercent(progress)
	}
	t, err := stats.Read(b.ctx, paced(b.source, b.clock), selection, progress)
	if errors.Is(err, stats.ErrTooLarge) {
		return "", fmt.Errorf("%w for the console, which reports on up to %s; choose a shorter period, or run useby report", err, humanize.Number(b.maxTasks))
	} else if err != nil {
		return "", err
	}
	return report.New(t, advice.DefaultKeep).Body()
}

// inPercent hides the number of files, which shows how busy the other agents are.
func inPercent(progress logscan.Progress) logscan.Progress {
	return func(done, total int) { progress(100*done/total, 100) }
}
