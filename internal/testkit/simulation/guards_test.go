//go:build guards

package simulation

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// edit replaces some text in a file under internal/.
type edit struct{ file, old, new string }

var unleasedSend = edit{"core/sweep/cancel.go", "send && r.Leased(s.tasks.Now().Add(task.SpanOf(line.Timeout())))", "send"}

// guards holds each safeguard, how to remove it, and what the simulation must then say.
var guards = []struct {
	name   string
	edits  []edit
	caught string
}{
	{
		// The condition lives in each store, and storetest holds the real ones to it.
		name:   "the version condition",
		edits:  []edit{{"testkit/simulation/memstore/memstore.go", "s.tasks[r.ID].version != r.Version", "false"}},
		caught: "guarantee 2: a cancel .* before its acknowledged renewal ends",
	},
	{
		name: "the look before a cancel",
		edits: []edit{{"core/sweep/step.go", "look := s.look(ctx, line, loaded)", `
			look := task.Look{Began: s.tasks.Now(), At: s.tasks.Now()}
			if loaded.Urgent() && loaded.Seen.Digests != nil {
				look.State, look.Digests = loaded.Seen.State, *loaded.Seen.Digests
			} else {
				look = s.look(ctx, line, loaded)
			}`}},
		caught: "guarantee 1: a cancel .* began without a look",
	},
	{
		name: "the lease",
		edits: []edit{
			{"core/task/cancel.go", "now.Add(lease)", "now"},
			{"core/sweep/cancel.go", "latest.Cancel.Lease != committed.Cancel.Lease", "latest.Cancel.Last == nil"},
			unleasedSend,
		},
		caught: "guarantee 2: CancelTask was sent .* before its acknowledged renewal ends",
	},
	{
		name:   "the sender's last check of its lease",
		edits:  []edit{unleasedSend},
		caught: "guarantee 2: CancelTask was sent .* after (its cancel was withdrawn|another sweeper)",
	},
	{
		name:   "the pause check",
		edits:  []edit{{"core/sweep/cancel.go", "Store.SaveUnlessPaused(ctx, r)", "Store.Save(ctx, r)"}},
		caught: "guarantee 1: .* after its agent's pause was acknowledged",
	},
	{
		name:   "the second look after a slow commit",
		edits:  []edit{{"core/sweep/cancel.go", "latest.StillWarranted(*look)", "true"}},
		caught: "guarantee 1: CancelTask was sent .* with no cause",
	},
	{
		name:   "the need for a look to succeed",
		edits:  []edit{{"core/task/clock.go", "return look.Fault == nil && look.Began", "return look.Began"}},
		caught: "guarantee 1: .* before its deadline",
	},
	{
		name:   "a new wait for a new question",
		edits:  []edit{{"core/task/observe.go", "if changed != 0 {", "if changed != 0 && !waiting(look.State) {"}},
		caught: "guarantee 1: .* before its deadline: input-required shows",
	},
	{
		name:   "a new wait for a silent answer",
		edits:  []edit{{"core/task/observe.go", "if changed != 0 {", "if changed != 0 && (!waiting(look.State) || changed&statusParts != 0) {"}},
		caught: "guarantee 1: .* before its deadline: input-required shows",
	},
	{
		name:   "progress in the history",
		edits:  []edit{{"core/task/part.go", "if d[p] != other[p] {", "if d[p] != other[p] && p != PartHistory {"}},
		caught: "guarantee 1: .* before its deadline: .*idle shows",
	},
	{
		name:   "progress in an event",
		edits:  []edit{{"core/task/observe.go", "max(r.Seen.Changed, r.Heard)", "r.Seen.Changed"}},
		caught: "guarantee 1: .* before its deadline: .*idle shows",
	},
	{
		name:   "the allowance for events that are not written",
		edits:  []edit{{"core/task/nudge.go", "now <= r.Heard", "now <= r.Heard.Add(ahead)"}, {"core/task/nudge.go", "now.Add(ahead)", "now"}},
		caught: "guarantee 1: .* before its deadline: .*idle shows",
	},
	{
		name:   "a fresh start after an upgrade",
		edits:  []edit{{"core/task/observe.go", "r.Seen.Changed = now\n\t\tif c :=", "if c :="}},
		caught: "guarantee 1: .* before its deadline",
	},
	{
		name:   "the counting of noise as progress",
		edits:  []edit{{"core/task/observe.go", "if changed != 0 {", "if changed != 0 && !r.Seen.Churn.Noise {"}},
		caught: "guarantee 1: .* before its deadline: input-required shows 0s",
	},
	{
		name:   "the check for a twin",
		edits:  []edit{{"core/sweep/step.go", "err != nil || !r.YieldsTo(twin)", "twin == nil || true"}},
		caught: "guarantee 1: .* though it has another open record",
	},
	{
		name:   "the wait for the agent's tenant",
		edits:  []edit{{"core/sweep/step.go", `return "", !known, nil`, `return "", !known && false, nil`}},
		caught: "guarantee 1: .* though it has another open record",
	},
	{
		name:   "the refusal of a late change of policy",
		edits:  []edit{{"core/task/cancel.go", `!r.Leased(now) || r.Cancel.Last.Clock == ""`, "true"}},
		caught: "guarantee 2: CancelTask was sent .* after it was moved",
	},
	{
		name:   "the pause check after a slow commit",
		edits:  []edit{{"core/sweep/cancel.go", "err != nil || paused", "err != nil || paused && false"}},
		caught: "guarantee 2: .* after a slow commit, after its agent's pause",
	},
	{
		name:   "the check for a twin after a slow commit",
		edits:  []edit{{"core/sweep/cancel.go", "latest.Cancel.Requested == nil", "false"}},
		caught: "guarantee 2: .* after a slow commit, though it has another",
	},
	{
		name:   "the use of the latest record after a slow commit",
		edits:  []edit{{"core/sweep/cancel.go", "latest.StillWarranted(*look)", "committed.StillWarranted(*look)"}},
		caught: "guarantee 1: CancelTask was sent .* with no cause: .*idle shows",
	},
	{
		name:   "the blame for a failure under a cancel",
		edits:  []edit{{"core/task/sent.go", "state == api.StateFailed && s.Running", "false"}},
		caught: "guarantee 3: .* useby's cancel left it failed",
	},
	{
		name:   "the limit on that blame",
		edits:  []edit{{"core/task/sent.go", "state == api.StateFailed && s.Running", "state == api.StateFailed"}},
		caught: "guarantee 3: .* it did not fail under a cancel",
	},
	{
		name:   "the note of whether a cancel was sent",
		edits:  []edit{{"core/task/attempt.go", "fault.reached() || fault.mayHaveWorked()", "true"}},
		caught: "guarantee 3: .* no such cancel was sent",
	},
	{
		name:   "the allowance for a sweeper that never reported",
		edits:  []edit{{"core/task/sweep.go", "r.noteSent(true)", ""}},
		caught: "guarantee 3: .* useby's cancel left it",
	},
	{
		name:   "the escalation of noise",
		edits:  []edit{{"core/task/observe.go", "r.escalateNoise(look)", ""}},
		caught: "guarantee 7: .* nobody was told",
	},
	{
		name:   "the limit of one such escalation",
		edits:  []edit{{"core/task/noise.go", "churn.Told = true", ""}},
		caught: "guarantee 7: .* for noise again",
	},
	{
		name:   "the rereads that tell noise from life",
		edits:  []edit{{"core/sweep/noise.go", "n < how.times", "n < 0"}},
		caught: "guarantee 7: .* every change in it is real",
	},
	{
		name:   "the look before a refusal is escalated",
		edits:  []edit{{"core/task/attempt.go", "r.Cancel.Refusal = answer", "r.Cancel.Refusal = answer; r.stillRunning(now)"}},
		caught: "guarantee 7: .* escalated before another look",
	},
	{
		name:   "the count of refusals across questions",
		edits:  []edit{{"core/task/attempt.go", "max(clock.Refusals+1, inARow)", "inARow"}},
		caught: `guarantee 7: .* to cancel after \d+ refusals`,
	},
	{
		name:   "the clock that then stays stopped",
		edits:  []edit{{"core/task/terms.go", "false, c.Refusals > 0", "false, false"}},
		caught: `guarantee 7: .* to cancel after \d+ refusals`,
	},
	{
		name:   "the shadow check",
		edits:  []edit{{"core/task/clock.go", "step.Action == policy.Cancel && r.Terms.Shadow", "false"}},
		caught: "guarantee 1: .* under a durable or shadow policy",
	},
	{
		name:   "the refusal of a late renewal",
		edits:  []edit{{"core/task/control.go", "case r.Cancel.Began != 0:", "case false:"}},
		caught: "guarantee 2: CancelTask was sent .* before its acknowledged renewal ends",
	},
	{
		name:   "the scheduled sweep of overdue tasks",
		edits:  []edit{{"core/sweep/tick.go", "err = s.Ring(ctx, alarm)", "err = nil"}},
		caught: "guarantee 3: .* had no outcome",
	},
	{
		name:   "the recorder's report of a failed write",
		edits:  []edit{{"core/eventlog/write.go", "bucket.Put(ctx, key, packed.Bytes()); err != nil", "bucket.Put(ctx, key, packed.Bytes()); false"}},
		caught: "guarantee 4: .* the log has",
	},
	{
		name:   "a lane for each agent",
		edits:  []edit{{"core/sweep/tick.go", "overdue.Add(r.Agent,", `overdue.Add("",`}},
		caught: "guarantee 5: ",
	},
	{
		name:   "the hashing of push tokens",
		edits:  []edit{{"core/task/push.go", "slices.Clone(r.Push.Hashes), hashToken(token)", "slices.Clone(r.Push.Hashes), token"}},
		caught: "guarantee 6: a push token is in the table",
	},
}

// TestGuards builds the simulation once without each safeguard. The edits go in an
// overlay, so useby has no switch for them and its files are not touched.
func TestGuards(t *testing.T) {
	for _, guard := range guards {
		t.Run(guard.name, func(t *testing.T) {
			output, err := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-vet=off", "-overlay", overlay(t, guard.edits),
				"-run", "^TestSimulation$", ".", "-seeds", "1-10000", "-failures", "1", "-only", guard.caught).CombinedOutput()
			found := regexp.MustCompile(`seed \d+ breaks ` + guard.caught + ".*").Find(output)
			if err == nil || found == nil {
				t.Fatalf("the simulation did not report %q:\n%s", guard.caught, output)
			}
			t.Logf("%s", found)
		})
	}
}

// overlay writes the edited files, and returns the path of the list that go test takes.
func overlay(t *testing.T, edits []edit) string {
	dir, replace := t.TempDir(), map[string]string{}
	for _, e := range edits {
		path, err := filepath.Abs(filepath.Join("../..", e.file))
		must(t, err)
		source, err := os.ReadFile(cmp.Or(replace[path], path))
		must(t, err)
		if n := strings.Count(string(source), e.old); n != 1 {
			t.Fatalf("%s has %q %d times; mend this guard so that it edits one place", e.file, e.old, n)
		}
		replace[path] = filepath.Join(dir, strings.ReplaceAll(e.file, "/", "-"))
		must(t, os.WriteFile(replace[path], []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o600))
	}
	list, err := json.Marshal(struct{ Replace map[string]string }{replace})
	must(t, err)
	path := filepath.Join(dir, "overlay.json")
	must(t, os.WriteFile(path, list, 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
