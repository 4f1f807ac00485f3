package taskview

import (
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// Clocks returns the task's clocks as they are now, or as they were when it closed.
func Clocks(r *task.Record, now task.Time) api.Clocks {
	readings, at := r.Readings(now)
	view := api.Clocks{
		At:             at.Std(),
		Policy:         r.Policy.Name,
		PolicyRevision: r.Policy.Revision,
		CancelAt:       r.CancelAt().Std(),
		Clocks:         make([]api.ClockReading, len(readings)),
	}
	for i, reading := range readings {
		view.Clocks[i] = clockReading(reading)
	}
	return view
}

func clockReading(reading task.Reading) api.ClockReading {
	steps := make([]api.PlannedStep, len(reading.Steps))
	for i, step := range reading.Steps {
		steps[i] = api.PlannedStep{Action: step.Action, GrantMs: int64(step.Grant), Done: i < reading.Done, At: reading.Due[i].Std()}
	}
	return api.ClockReading{
		Clock:   reading.Clock,
		LimitMs: int64(reading.Limit),
		UsedMs:  int64(reading.Used),
		Running: reading.Running,
		Stopped: reading.Stopped,
		Steps:   steps,
	}
}
