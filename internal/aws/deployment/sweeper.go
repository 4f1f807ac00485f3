package deployment

import "time"

const (
	// SweepWindow is how long a scheduled sweep keeps starting tasks. It ends before the next
	// one begins.
	SweepWindow = 50 * time.Second
	// SlowAgentWindow is how long an invocation from a queue keeps starting a slow agent's tasks.
	SlowAgentWindow = 15 * time.Second
)

// WakeupWindow is how long an invocation from a queue may keep starting tasks. It outlasts a
// slow agent's last look, cancel and look, so other agents are served for as long as those run.
func WakeupWindow(longestTimeout time.Duration) time.Duration {
	const margin = 5 * time.Second
	return max(SweepWindow, SlowAgentWindow+3*longestTimeout+margin)
}
