package store

import "github.com/useby/useby/internal/core/task"

// The label of the made-up task that `useby smoke` registers.
const (
	SmokeLabel = "useby"
	SmokeValue = "smoke"
)

// isSmokeTest reports whether `useby smoke` registered the task. Such a task is muted
// as it is read, so that it pages nobody even if the test is killed before releasing it.
func isSmokeTest(r *task.Record) bool { return r.Policy.Durable && r.Labels[SmokeLabel] == SmokeValue }
