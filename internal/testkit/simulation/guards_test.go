//go:build guards

package simulation

import (
	"os/exec"
	"regexp"
	"testing"
)

func never(marker string) mutation {
	return mutation{marker, "if $condition {", "if ($condition) && false {"}
}

func always(marker string) mutation {
	return mutation{marker, "if $condition {", "if ($condition) || true {"}
}

func remove(marker string) mutation { return mutation{marker, "$statement", ""} }

func progressUnless(mutant string) mutation {
	return mutation{"any-change-is-progress", "$r.$call", "if !$r." + mutant + "() { $r.$call }"}
}

// guards holds each safeguard, how to remove it, and what the simulation must then report.
var guards = []struct {
	name      string
	mutations []mutation
	caught    string
}{
	{
		// The condition lives in each store, and storetest checks the real ones.
		name:      "the version condition",
		mutations: []mutation{never("version")},
		caught:    "guarantee 2: a cancel .* before its acknowledged renewal ends",
	},
	{
		name:      "the look before a cancel",
		mutations: []mutation{{"fresh-look", "$look := $s.$method($args)", "$look := $s.MutantCachedLook($args)"}},
		caught:    "guarantee 1: a cancel .* began without a look",
	},
	{
		name: "the lease",
		mutations: []mutation{
			{"lease", "$fields = $cause, $now.$add($lease), $rest", "$fields = $cause, $now, $rest"},
			{"same-lease", "if $failed || $latest.$rest {", "if $failed || MutantHasNoAttempt($latest) {"},
			never("lease-before-send"),
		},
		caught: "guarantee 2: CancelTask was sent .* before its acknowledged renewal ends",
	},
	{
		name:      "the sender's last check of its lease",
		mutations: []mutation{never("lease-before-send")},
		caught:    "guarantee 2: CancelTask was sent .* after (its cancel was withdrawn|another sweeper)",
	},
	{
		name:      "the pause check",
		mutations: []mutation{never("pause")},
		caught:    "guarantee 1: .* after its agent's pause was acknowledged",
	},
	{
		name:      "the second look after a slow commit",
		mutations: []mutation{{"recheck-look", "return $look, $justified", "return $look, true"}},
		caught:    "guarantee 1: CancelTask was sent .* with no cause",
	},
	{
		name:      "the need for a look to succeed",
		mutations: []mutation{{"successful-look", "return $succeeded && $rest", "return $rest"}},
		caught:    "guarantee 1: .* before its deadline",
	},
	{
		name:      "a new wait for a new question",
		mutations: []mutation{progressUnless("MutantIsWaiting")},
		caught:    "guarantee 1: .* before its deadline: input-required shows",
	},
	{
		name:      "a new wait for a silent answer",
		mutations: []mutation{progressUnless("MutantIsSilentAnswer")},
		caught:    "guarantee 1: .* before its deadline: input-required shows",
	},
	{
		name:      "progress in the history",
		mutations: []mutation{{"every-part-counts", "if $digests[$part] $rest {", "if $digests[$part] $rest && !$part.MutantIsHistory() {"}},
		caught:    "guarantee 1: .* before its deadline: .*idle shows",
	},
	{
		name:      "progress in an event",
		mutations: []mutation{{"event-is-progress", "return max($progress, $event)", "return $progress"}},
		caught:    "guarantee 1: .* before its deadline: .*idle shows",
	},
	{
		name: "the allowance for events that are not written",
		mutations: []mutation{
			{"event-time-ahead", "$field = max($old, $now.$add($ahead))", "$field = max($old, $now)"},
			{"event-write-skipped", "if $condition {", "if $condition.$add($ahead) {"},
		},
		caught: "guarantee 1: .* before its deadline: .*idle shows",
	},
	{
		name:      "a fresh start after an upgrade",
		mutations: []mutation{remove("upgrade-restart")},
		caught:    "guarantee 1: .* before its deadline",
	},
	{
		name:      "the counting of noise as progress",
		mutations: []mutation{progressUnless("MutantIsNoise")},
		caught:    "guarantee 1: .* before its deadline: input-required shows 0s",
	},
	{
		name:      "the check for a duplicate",
		mutations: []mutation{always("duplicate")},
		caught:    "guarantee 1: .* though it has another open record",
	},
	{
		name:      "the wait for the agent's tenant",
		mutations: []mutation{{"unknown-tenant", "return $id, $unknown, nil", "return $id, $unknown && false, nil"}},
		caught:    "guarantee 1: .* though it has another open record",
	},
	{
		name:      "the refusal of a late change of policy",
		mutations: []mutation{always("late-policy-change")},
		caught:    "guarantee 2: CancelTask was sent .* after it was moved",
	},
	{
		name:      "the pause check after a slow commit",
		mutations: []mutation{{"recheck-pause", "if $rest || $paused {", "if $rest || $paused && false {"}},
		caught:    "guarantee 2: .* after a slow commit, after its agent's pause",
	},
	{
		name:      "the check for a duplicate after a slow commit",
		mutations: []mutation{never("recheck-duplicate")},
		caught:    "guarantee 2: .* after a slow commit, though it has another",
	},
	{
		name: "the use of the latest record after a slow commit",
		mutations: []mutation{
			{"same-lease", "if $failed || $new != $committed.$old {", "if $failed || $new != $committed.$old {"},
			{"recheck-look", "return $look, $latest.$call", "return $look, $committed.$call"},
		},
		caught: "guarantee 1: CancelTask was sent .* with no cause: .*idle shows",
	},
	{
		name:      "counting a failure under a cancel as useby's doing",
		mutations: []mutation{{"failed-under-cancel", "if $canceled || $failed) {", "if $canceled) {"}},
		caught:    "guarantee 3: .* useby's cancel left it failed",
	},
	{
		name:      "the limit on that rule",
		mutations: []mutation{{"failed-under-cancel", "if $canceled || $failed && $running) {", "if $canceled || $failed) {"}},
		caught:    "guarantee 3: .* it did not fail under a cancel",
	},
	{
		name:      "the note of whether a cancel was sent",
		mutations: []mutation{{"cancel-sent", "if $init; $condition {", "if $init; true {"}},
		caught:    "guarantee 3: .* no such cancel was sent",
	},
	{
		name:      "the allowance for a sweeper that never reported",
		mutations: []mutation{remove("crashed-sweeper")},
		caught:    "guarantee 3: .* useby's cancel left it",
	},
	{
		name:      "the escalation of noise",
		mutations: []mutation{remove("noise-escalation")},
		caught:    "guarantee 7: .* nobody was told",
	},
	{
		name:      "the limit of one such escalation",
		mutations: []mutation{remove("noise-escalated-once")},
		caught:    "guarantee 7: .* for noise again",
	},
	{
		name:      "the rereads that tell noise from life",
		mutations: []mutation{{"rereads", "for $init; $condition; $next {", "for $init; false && $condition; $next {"}},
		caught:    "guarantee 7: .* every change in it is real",
	},
	{
		name:      "the look before a refusal is escalated",
		mutations: []mutation{{"deferred-refusal", "$r.$rest", "$r.$rest; $r.MutantEscalateRefusal()"}},
		caught:    "guarantee 7: .* escalated before another look",
	},
	{
		name:      "the count of refusals across questions",
		mutations: []mutation{{"refusal-count", "$count = max($ofClock, $ofCancel)", "$count = $ofCancel"}},
		caught:    `guarantee 7: .* to cancel after \d+ refusals`,
	},
	{
		name:      "the clock that then stays stopped",
		mutations: []mutation{{"stays-stopped", "$refusals > 0", "$refusals < 0"}},
		caught:    `guarantee 7: .* to cancel after \d+ refusals`,
	},
	{
		name:      "the shadow check",
		mutations: []mutation{{"shadow", "case $condition:", "case false:"}},
		caught:    "guarantee 1: .* under a durable or shadow policy",
	},
	{
		name:      "the refusal of a late renewal",
		mutations: []mutation{{"late-renewal", "case $condition:", "case false:"}},
		caught:    "guarantee 2: CancelTask was sent .* before its acknowledged renewal ends",
	},
	{
		name:      "the scheduled sweep of overdue tasks",
		mutations: []mutation{{"overdue-sweep", "$err = $call", "$err = nil"}},
		caught:    "guarantee 3: .* had no outcome",
	},
	{
		name:      "the recorder's report of a failed write",
		mutations: []mutation{{"log-write-error", "if $init; $condition {", "if $init; false {"}},
		caught:    "guarantee 4: .* the log has",
	},
	{
		name:      "a queue for each agent",
		mutations: []mutation{{"queue-per-agent", "$add($agent, $rest", `$add("", $rest`}},
		caught:    "guarantee 5: ",
	},
	{
		name:      "the hashing of push tokens",
		mutations: []mutation{{"hashed-token", "$rest, $hash($token))}", "$rest, $token)}"}},
		caught:    "guarantee 6: a push token is in the table",
	},
	{
		name:      "the check that a listed task is a child",
		mutations: []mutation{{"own-parent", "if $told || $stranger {", "if $told {"}},
		caught:    "guarantee 8: .* was cancelled as an orphan, but its parent, .* was not stopped",
	},
	{
		name:      "the check that a parent was stopped",
		mutations: []mutation{never("parent-stopped")},
		caught:    "guarantee 8: .* was cancelled as an orphan, but its parent, .* was not stopped",
	},
	{
		name:      "the cascade",
		mutations: []mutation{remove("begin-cascade")},
		caught:    "guarantee 8: .* was not told of its parent's stop",
	},
	{
		name:      "the read of the parent at each look",
		mutations: []mutation{remove("check-parent")},
		caught:    "guarantee 8: .* was saved as no orphan",
	},
}

// TestGuards builds the simulation once without each safeguard. The mutations go in a
// build overlay, so useby has no switch for them and its files are not touched.
func TestGuards(t *testing.T) {
	source := readSource(t)
	for _, guard := range guards {
		t.Run(guard.name, func(t *testing.T) {
			t.Parallel()
			output, err := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-vet=off", "-overlay", source.overlay(t, guard.mutations),
				"-run", "^TestSimulation$", ".", "-seeds", "1-40000", "-failures", "1", "-only", guard.caught).CombinedOutput()
			found := regexp.MustCompile(`seed \d+ breaks ` + guard.caught + ".*").Find(output)
			if err == nil || found == nil {
				t.Fatalf("the simulation did not report %q:\n%s", guard.caught, output)
			}
			t.Logf("%s", found)
		})
	}
}

func TestGuardsUseEveryMarker(t *testing.T) {
	unused := readSource(t).marked
	for _, guard := range guards {
		for _, m := range guard.mutations {
			delete(unused, m.marker)
		}
	}
	for marker, line := range unused {
		t.Errorf("%s marks the safeguard %q, which no guard removes", line.path, marker)
	}
}
