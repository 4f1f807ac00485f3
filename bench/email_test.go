//go:build unix

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/testkit/localaws"
	"github.com/useby/useby/internal/testkit/testbed"
)

// BenchmarkEmailBurst has a thousand tasks escalate at one deadline, on the local AWS emulation.
// It fails if SNS gets over four emails in any second, or if the emails do not count every task.
func BenchmarkEmailBurst(b *testing.B) {
	for _, agents := range []int{1, 20} {
		b.Run(fmt.Sprint("agents=", agents), func(b *testing.B) { measureEmailBurst(b, 1_000, agents) })
	}
}

func measureEmailBurst(b *testing.B, tasks, agentCount int) {
	var (
		agents []testAgent
		jobs   []*job
	)
	for i := range agentCount {
		agents = append(agents, startAgent(b, fmt.Sprint("agent-", i)))
		jobs = append(jobs, agents[i].newJobs(b, tasks/agentCount)...)
	}
	stack := startAWS(b, testbed.Options{Config: strings.ReplaceAll(configFor(agents...), "policy: fresh", "policy: warns") + `
policies: {warns: {poll: 10m, clocks: {ttl: {limit: 1h, then: [escalate: 1h, cancel]}}}}
aws: {email: oncall@example.com}
`}, 0)
	deadline := time.Now().Add(timeToRegister(tasks, 80*time.Millisecond))
	postTo(b, stack.URL()).before(b, jobs, deadline)
	waitUntil(deadline)

	var emails []localaws.Email
	counted := 0
	await(b, "the emails to count every task", func() bool {
		emails, counted = stack.Emails(), 0
		for _, email := range emails {
			counted += tasksInSubject(email.Subject)
		}
		return counted >= tasks
	})
	most := localaws.MostInASecond(emails)
	if most > 4 || counted != tasks {
		b.Errorf("SNS got %d emails in a second, and they count %d of %d tasks", most, counted, tasks)
	}
	reportMetric(b, float64(most), "most-in-a-second")
	reportMetric(b, float64(len(emails)), "emails")
	reportMetric(b, float64(counted), "tasks-counted")
	reportMetric(b, emails[0].At.Sub(deadline).Seconds(), "deadline-to-first-s")
	reportMetric(b, emails[len(emails)-1].At.Sub(deadline).Seconds(), "deadline-to-last-s")
}
