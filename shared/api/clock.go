package api

import (
	"time"

	"github.com/useby/useby/shared/policy"
)

// ClocksQuery asks for a task's clocks as they are, or as a reapply would leave them.
type ClocksQuery struct {
	Policy string `json:"policy,omitempty" minLength:"1" doc:"Show the clocks as a reapply of this policy would leave them. Nothing is changed."`
}

// Clocks is a task's clocks at one moment.
type Clocks struct {
	At             time.Time      `json:"at" doc:"The time of the readings: useby's own time, or when the task ended."`
	Policy         string         `json:"policy" doc:"The name of the policy that the clocks are from."`
	PolicyRevision string         `json:"policyRevision" doc:"A hash of that policy."`
	CancelAt       time.Time      `json:"cancelAt,omitzero" doc:"As in a task."`
	Clocks         []ClockReading `json:"clocks" doc:"Every clock that the task has, running or not."`
}

// ClockReading is how much of its limit one clock has used, and where it is on its ladder.
type ClockReading struct {
	Clock   policy.Clock  `json:"clock" doc:"The clock's name."`
	LimitMs int64         `json:"limitMs" doc:"The reading at which it takes its first step. It is zero for a clock that acts at once."`
	UsedMs  int64         `json:"usedMs" doc:"The reading. It assumes that the task is still as the last look saw it."`
	Running bool          `json:"running" doc:"The reading is growing."`
	Stopped bool          `json:"stopped,omitempty" doc:"It will take no more steps unless it restarts."`
	Steps   []PlannedStep `json:"steps" doc:"Its whole ladder, in order."`
}

// PlannedStep is one step of a clock's ladder.
type PlannedStep struct {
	Action  policy.Action `json:"action" enum:"renew,escalate,cancel" doc:"What the step does. Under a shadow policy, a cancel is only recorded."`
	GrantMs int64         `json:"grantMs,omitempty" doc:"The time that it adds."`
	Done    bool          `json:"done,omitempty" doc:"The clock has taken it, or passed over it."`
	At      time.Time     `json:"at,omitzero" doc:"When it is due if nothing changes. Absent if it is done, if the clock is not running, or for a renewal that only more progress would earn."`
}
