package survey

import (
	"fmt"

	"github.com/useby/useby/internal/a2a/agent"
	"github.com/useby/useby/internal/config"
)

// AdoptionProblem returns the problem in a check's report that would prevent adoption, or nil.
func AdoptionProblem(settings config.Agent, report agent.Report) *agent.Problem {
	switch {
	case report.ListTasks == agent.No:
		return &agent.Problem{
			Text: `"adopt" is set, but the agent has no ListTasks`,
			Fix:  `remove "adopt", and give the tasks' ids to useby adopt with --ids, or have senders register them`,
		}
	case report.ListTasks == agent.Yes && report.Tenant != settings.Tenant:
		return &agent.Problem{
			Text: `"adopt" is set, but only the agent's card names its tenant`,
			Fix:  fmt.Sprintf("set tenant: %q on the agent", report.Tenant),
		}
	}
	return report.ListProblem
}

// CheckNoDuplicate returns an error if another configured agent has the same tasks. The
// configuration applies the same rule to agents with "adopt".
func CheckNoDuplicate(agents map[string]config.Agent, name string) error {
	if other := config.SameTasks(agents, name); other != "" {
		return DuplicateAgentError(name, other)
	}
	return nil
}

// DuplicateAgentError returns the error for two agent names that have the same tasks.
func DuplicateAgentError(name, other string) error {
	return fmt.Errorf("%q has the same url as %q, whose tasks would be tracked a second time and might be cancelled; keep one agent, and name a policy when registering", name, other)
}
