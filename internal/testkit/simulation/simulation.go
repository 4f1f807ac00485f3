// Package simulation runs useby's real control, sweep and logbook code on a virtual
// clock, among faults that a seed chooses, and has package oracle judge the run.
// docs/internals/testing.md says how to use it.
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
	"github.com/useby/useby/internal/testkit/simulation/memstore"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
)

// start is just before midnight, so that a run's logs span two days.
var start = time.Date(2030, 1, 1, 23, 58, 0, 0, time.UTC)

// longestRun is long after every task has ended or fallen silent.
const longestRun = 4 * time.Hour

// Result is what came of one run.
type Result struct {
	Violations []oracle.Violation
	// Reached counts the faults that struck, and the cases that were met.
	Reached map[string]int
	// Trace tells the run's story, if that was asked for.
	Trace string
}

// Run simulates one seed. It takes over crypto/rand, which is where useby gets its
// nonces and so its jitter, and therefore cannot be used in a parallel test.
func Run(t *testing.T, seed uint64, traced bool) Result {
	var w *world
	synctest.Test(t, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		<-time.After(time.Until(start))
		w = newWorld(seed, traced)
		// What is still booked when the schedule stops may give it more to do.
		for ; !w.over(); w.run() {
			w.after(w.between(0, time.Minute), w.everyMinute)
		}
		if err := w.judgeLogs(t.Context()); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	})
	return Result{Violations: w.violations, Reached: w.reached, Trace: w.trace.String()}
}

// world is everything in one run. Only the goroutine that has the turn may touch it.
type world struct {
	scheduler
	dice
	plan   plan
	config *config.Config
	oracle *oracle.Oracle

	table  *memstore.Store
	bucket bucket
	// index is what the last fresh query of the index returned.
	index []string
	// recorded is the recorder's checkpoint in the table's stream.
	recorded  int
	recording bool

	sweepers, servers []*process
	recorder          *process
	agents            map[string]*agent
	// tasks is by useby's id.
	tasks map[string]*agentTask
	// jobs counts those that have been started, and running those that have not ended.
	jobs, running int
	// waiting counts the requests that callers have planned and not yet sent.
	waiting int

	// logged is what the processes have logged, which they do without the turn.
	logged []byte

	violations []oracle.Violation
	reached    map[string]int
	traced     bool
	trace      strings.Builder
}

func newWorld(seed uint64, traced bool) *world {
	w := &world{
		dice: dice{rand.New(rand.NewPCG(seed, 0))}, traced: traced, reached: map[string]int{},
		table: memstore.New(), bucket: bucket{}, agents: map[string]*agent{}, tasks: map[string]*agentTask{},
	}
	w.plan = w.newPlan(seed)
	w.config = &config.Config{Agents: map[string]config.Agent{}, Policies: policies}
	w.oracle = oracle.New(oracle.Rules{Policies: policies, Skew: w.plan.skew, Timeout: w.plan.timeout, Report: func(v oracle.Violation) {
		w.violations = append(w.violations, v)
		w.say("oracle", "BROKEN %s", v)
	}})
	w.populate()
	return w
}

// over reports whether the schedules can stop, as nothing is left for them to do.
func (w *world) over() bool {
	return time.Since(start) > longestRun ||
		w.running == 0 && w.waiting == 0 && len(w.oracle.Watching()) == 0 && w.recorded == len(w.table.Stream())
}

// strikes reports whether one of useby's own faults happens now. They all end in
// time, so that every task can be expected to close.
func (w *world) strikes(f fault, who string) bool {
	return time.Since(start) < w.plan.storm && w.roll(w.plan.faults, f, who)
}

func (w *world) roll(o odds, f fault, who string) bool {
	if !w.chance(o[f]) {
		return false
	}
	w.reach(string(f))
	w.say(who, "! %s", f)
	return true
}

func (w *world) reach(what string) { w.reached[what]++ }

// say adds a line to the trace.
func (w *world) say(who, format string, args ...any) {
	if w.traced {
		fmt.Fprintf(&w.trace, "%10.3f  %-22s %s\n", time.Since(start).Seconds(), who, fmt.Sprintf(format, args...))
	}
}
