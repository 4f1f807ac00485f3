package simulation

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/testkit/simulation/oracle"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// enoughSeeds is how many seeds it takes to reach every required case.
const enoughSeeds = 800

var (
	seeds       = flag.String("seeds", fmt.Sprint("1-", enoughSeeds), "the seeds to simulate, as `FIRST-LAST`, or one seed to print its trace")
	maxFailures = flag.Int("failures", 3, "stop after this many seeds have failed")
	only        = flag.String("only", "", "report only the violations that match this `regexp`")
)

func TestSimulation(t *testing.T) {
	first, last := seedRange(t)
	filter, err := regexp.Compile(*only)
	if err != nil {
		t.Fatalf("-only: %v", err)
	}
	// Only one goroutine runs at a time, and switching is much cheaper within one thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(1000))

	reached, failures := map[string]int{}, 0
	for seed := first; seed <= last && failures < *maxFailures; seed++ {
		result := Run(t, seed, first == last)
		for name, n := range result.Reached {
			reached[name] += n
		}
		fmt.Print(result.Trace)
		violations := slices.DeleteFunc(result.Violations, func(v oracle.Violation) bool { return !filter.MatchString(v.String()) })
		for _, v := range firstPerGuarantee(violations) {
			t.Errorf("seed %d breaks %s", seed, v)
		}
		if len(violations) > 0 {
			failures++
			t.Logf("for its trace: go test ./internal/testkit/simulation -v -run TestSimulation -seeds %d", seed)
		}
	}
	if t.Failed() || last-first+1 < enoughSeeds {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		t.Logf("%9d  %s", reached[name], name)
	}
	for _, name := range requiredCases() {
		if reached[name] == 0 {
			t.Errorf("no seed reached this case: %s", name)
		}
	}
}

func seedRange(t *testing.T) (first, last uint64) {
	from, to, ranged := strings.Cut(*seeds, "-")
	if !ranged {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 63)
	last, lastErr := strconv.ParseUint(to, 10, 63)
	if firstErr != nil || lastErr != nil || last < first {
		t.Fatalf("-seeds is %q; write one seed, such as 42, or a range, such as 1-100000", *seeds)
	}
	return first, last
}

// firstPerGuarantee keeps the first violation of each guarantee. Later ones usually follow
// from it.
func firstPerGuarantee(all []oracle.Violation) (kept []oracle.Violation) {
	for _, v := range all {
		if !slices.ContainsFunc(kept, func(k oracle.Violation) bool { return k.Guarantee == v.Guarantee }) {
			kept = append(kept, v)
		}
	}
	return kept
}

// requiredCases lists what must occur in some run, so that the runs cannot pass by doing nothing.
func requiredCases() []string {
	all := []string{
		"a renewal wins after the deadline", "a renewal loses to a cancel", "a clock renews", "a clock is skewed",
		"a closed task is deleted", "an outcome is logged twice", "an unknown agent is refused", "a sweeper waits for a slot",
		"a healthy agent's deadline is timed", "the scheduled sweep schedules a wake-up", "the scheduled sweep takes an overdue task",
		"a reapply loses to a cancel", "only the history changes", "noise is noticed",
		store.ErrConflict.Error(), store.ErrPaused.Error(),
		childFirst, childLate, linkedByRepeat, linkedByTakeover, linkCrossesStop, senderContinues, newParent, toldByCascade, toldDuringCancel,
		cascadeContinues, cascadePostponed, grandchildOrphaned, ownAncestorStopped, parentUnknown, parentRefuses,
		oracle.NoticeTimed, oracle.LookChecked, oracle.LadderTimed,
	}
	for _, l := range slices.Concat(systemFaults, agentFaults) {
		all = append(all, string(l.fault))
	}
	all = appendPrefixed(all, parentClosedAs, api.OutcomeExpired, api.OutcomeCanceled, api.OutcomeReleased, api.OutcomeLost, api.OutcomeAbandoned)
	all = appendPrefixed(all, parentEndedAs, api.StateCompleted, api.StateFailed, api.StateRejected, api.StateCanceled)
	all = appendPrefixed(all, orphanChanged, oracle.Renew, oracle.Reapply, oracle.Release, oracle.Cancel)
	all = appendPrefixed(all, orphanEvent, api.EventRenewed, api.EventEscalated, api.EventWouldCancel, api.EventCancelHeld,
		api.EventCancelRefused, api.EventCancelWithdrawn)
	all = appendPrefixed(all, "event ", api.EventTypes()...)
	all = appendPrefixed(all, "expired by ", policy.Clocks()...)
	all = appendPrefixed(all, "outcome ", api.OutcomeFinished, api.OutcomeExpired, api.OutcomeCanceled,
		api.OutcomeReleased, api.OutcomeLost, api.OutcomeAbandoned, api.OutcomePurged)
	return appendPrefixed(all, "acknowledged ", oracle.Register, oracle.Renew, oracle.Cancel, oracle.Release,
		oracle.Reapply, oracle.LookSoon, oracle.Pause, oracle.Resume)
}

func appendPrefixed[T ~string](all []string, prefix string, names ...T) []string {
	for _, name := range names {
		all = append(all, prefix+string(name))
	}
	return all
}

// The replay runs on several threads, where any dependence on Go's scheduler shows.
func TestASeedReplaysExactly(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	previous := ""
	for seed := uint64(backlogWithoutQueues); seed <= backlogWithoutQueues+40; seed++ {
		original, replay := Run(t, seed, true), Run(t, seed, true)
		if original.Trace == previous {
			t.Fatalf("seed %d has the same trace as the seed before it", seed)
		}
		previous = original.Trace
		want, got := strings.Split(original.Trace, "\n"), strings.Split(replay.Trace, "\n")
		for i := range min(len(want), len(got)) {
			if want[i] != got[i] {
				t.Fatalf("line %d of seed %d was\n%s\nand on replay is\n%s", i+1, seed, want[i], got[i])
			}
		}
		if untraced := Run(t, seed, false); !maps.Equal(untraced.Reached, original.Reached) {
			t.Fatalf("seed %d runs differently when it is traced", seed)
		}
	}
}
