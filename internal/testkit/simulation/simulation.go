// Package simulation runs useby's real control, sweep and eventlog code on a virtual clock. A
// seed chooses the tasks, the faults and the order of execution, and package oracle checks the
// run. docs/internals/testing.md says how to run it.
//
// To add a fault, declare it in faults.go, give it a maximum probability there, and call
// inject (or injectFrom, for an agent's fault) where it should happen. Adding or removing a
// random draw changes what every seed does.
package simulation

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/testkit/simulation/memstore"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
)

// start is just before midnight, so that a run's logs span two days.
var start = time.Date(2030, 1, 1, 23, 58, 0, 0, time.UTC)

// maxRunTime is long after every task has ended or stopped changing.
const maxRunTime = 4 * time.Hour

// Result is the result of one run.
type Result struct {
	Violations []oracle.Violation
	// Reached counts the faults that were injected and the cases that occurred.
	Reached map[string]int
	// Trace lists every step of the run. It is empty unless the run was traced.
	Trace string
}

// Run simulates one seed. It cannot be used in a parallel test, because it replaces
// crypto/rand, the source of useby's nonces and jitter.
func Run(t *testing.T, seed uint64, traced bool) Result {
	var s *simulator
	synctest.Test(t, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		<-time.After(time.Until(start))
		s = newSimulator(seed, traced)
		// Work that is still pending when the schedule stops may need the schedule again.
		for ; !s.finished(); s.run() {
			s.after(s.between(0, time.Minute), s.everyMinute)
		}
		if err := s.checkLogs(t.Context()); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	})
	return Result{Violations: s.violations, Reached: s.reached, Trace: s.trace.String()}
}

// simulator holds the state of one run. Only the goroutine that has the turn (see scheduler)
// may use it.
type simulator struct {
	scheduler
	random
	plan   plan
	config *config.Config
	oracle *oracle.Oracle

	table  *memstore.Store
	bucket fakeBucket
	// versions holds every record that the table has held.
	versions map[int64]*task.Record
	// index is the result of the last index query that was not stale.
	index []string
	// recorded is the recorder's checkpoint in the table's stream.
	recorded  int
	recording bool

	sweepers, servers []*process
	recorder          *process
	agents            map[string]*agent
	// tasks is keyed by useby's id.
	tasks map[string]*agentTask
	// jobsStarted counts all jobs, and running counts those that have not ended.
	jobsStarted, running int
	// unsentRequests counts the requests that callers have planned but not yet sent.
	unsentRequests int

	// logged holds the processes' log output. They write it without the turn, so mu guards it.
	logged []byte

	violations []oracle.Violation
	reached    map[string]int
	traced     bool
	trace      strings.Builder
}

func newSimulator(seed uint64, traced bool) *simulator {
	s := &simulator{
		random: random{rand.New(rand.NewPCG(seed, 0))}, traced: traced, reached: map[string]int{},
		table: memstore.New(), bucket: fakeBucket{}, versions: map[int64]*task.Record{},
		agents: map[string]*agent{}, tasks: map[string]*agentTask{},
	}
	s.plan = s.newPlan(seed)
	s.config = &config.Config{Agents: map[string]config.Agent{}, Policies: policies}
	s.oracle = oracle.New(oracle.Options{
		Policies: policies, Skew: s.plan.skew, Timeout: s.plan.timeout, Lateness: s.plan.lateness(), FaultsEnd: s.plan.faultsEnd(),
		Applied: s.count,
		Report: func(v oracle.Violation) {
			s.violations = append(s.violations, v)
			s.tracef("oracle", "BROKEN %s", v)
		},
	})
	s.populate()
	return s
}

// finished reports whether the schedule can stop, because it has nothing left to do.
func (s *simulator) finished() bool {
	return time.Since(start) > maxRunTime ||
		s.running == 0 && s.unsentRequests == 0 && len(s.oracle.OpenTasks()) == 0 && s.recorded == len(s.table.Stream()) && !s.table.AnyDue()
}

// count records that a case occurred. TestSimulation fails if a required case never does.
func (s *simulator) count(what string) { s.reached[what]++ }

// tracef adds a line to the trace.
func (s *simulator) tracef(label, format string, args ...any) {
	if s.traced {
		fmt.Fprintf(&s.trace, "%10.3f  %-22s %s\n", time.Since(start).Seconds(), label, fmt.Sprintf(format, args...))
	}
}
