package control

import (
	"fmt"
	"maps"
	"slices"

	"github.com/useby/useby/internal/core/task"
)

// Forbidden is a request about an agent whose callers do not include this one.
type Forbidden struct{ Field, Text string }

func (e *Forbidden) Error() string { return e.Text }

// For returns a Control that acts for an authenticated caller, within what each
// agent's callers allow.
func (c *Control) For(caller string) *Control {
	return &Control{config: c.config, tasks: c.tasks, clock: c.clock, log: c.log, caller: caller}
}

// As returns a Control for a part of useby itself, which events call by this name.
// No agent's callers limit it.
func (c *Control) As(name string) *Control {
	own := c.For(name)
	own.trusted = true
	return own
}

func (c *Control) allowed(agent string) bool {
	return c.trusted || c.config.Agents[agent].Admits(c.caller)
}

func (c *Control) checkAllowed(agent string) error {
	if !c.allowed(agent) {
		return &Forbidden{Text: fmt.Sprintf("%s is not among the callers of agent %q; add it to that agent's callers in useby.yaml", c.caller, agent)}
	}
	return nil
}

// canSee reports whether a task exists, as far as this caller is concerned.
func (c *Control) canSee(r *task.Record) bool {
	if _, configured := c.config.Agents[r.Agent]; !configured {
		// Removing an agent removes its list of callers, which must not open its tasks to everyone.
		return c.trusted || !r.Restricted
	}
	return c.allowed(r.Agent)
}

// agentNames returns the agents that the caller may know of.
func (c *Control) agentNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.config.Agents)), func(name string) bool { return !c.allowed(name) })
}
