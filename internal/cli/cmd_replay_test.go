package cli

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/internal/local/logfolder"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func TestReplayInADataFolder(t *testing.T) {
	f := newFixture(t, "1h")
	replay := func(flags ...string) result {
		return execute(t, nil, append([]string{"replay", "--data", f.dir, "--config", "starter.yaml"}, flags...)...)
	}
	replay().want(exitFailed, "in use by another useby")
	f.stop()
	replay("--json").want(0, "nothing to replay", `"items": []`)

	r, _ := task.New(api.Registration{Agent: "quotes", TaskID: "t1", Policy: "fresh"}, policy.Builtin()["fresh"], "", "nonce", time.Now())
	readable, _ := store.Encode(r)
	for _, change := range [][]byte{readable, []byte(`{"v": 999}`)} {
		if err := eventlog.WriteUnreadable(t.Context(), logfolder.Bucket(f.dir), time.Now(), change); err != nil {
			t.Fatal(err)
		}
	}
	replay("--kind", "delivery", "--apply").want(0, "nothing to replay")
	replay().want(exitFailed, "1 event of task "+r.ID, "Add --apply to send 1 item", "newer useby")
	replay("--apply").want(exitFailed, "Sent 1 item", "1 item cannot be sent")
	logged, _ := filepath.Glob(filepath.Join(f.dir, "events", "*", "*"))
	if again := decode[replayView](replay("--apply", "--json").want(exitFailed)); len(again.Items) != 1 || len(logged) != 1 {
		t.Errorf("the log has %q, and a second replay found %+v", logged, again.Items)
	}
}

func TestReplayLogsAnOrphanWithItsParent(t *testing.T) {
	f := newFixture(t, "1h")
	f.stop()
	// After a rollback, the older recorder sets aside every change to a task with a parent.
	r := orphan{agent: "quotes", policyName: "orders", policy: policy.New(nil), age: time.Second}.play(t, 1)
	change, err := store.Encode(r)
	if err == nil {
		err = eventlog.WriteUnreadable(t.Context(), logfolder.Bucket(f.dir), time.Now(), change)
	}
	if err != nil {
		t.Fatal(err)
	}
	execute(t, nil, "replay", "--data", f.dir, "--config", "starter.yaml", "--apply").want(0, "Sent 1 item")
	want := eventlog.Lineage{ParentID: r.Parent.ID(), ParentAgent: "planner", ParentTaskID: "plan", OrphanedBy: r.Parent.ID()}
	if row := outcomeRows(t, f.dir)[r.ID]; row.Lineage != want || row.Clock != policy.Orphaned {
		t.Errorf("got %+v", row)
	}
}

func TestReplayNeedsAStackOrADataFolder(t *testing.T) {
	t.Setenv("USEBY_STACK", "")
	empty := t.TempDir()
	execute(t, nil, "replay").want(exitUsage, "no deployment given")
	execute(t, nil, "replay", "--data", empty, "--stack", "useby").want(exitUsage, "one or the other")
	execute(t, nil, "replay", "--config", "starter.yaml").want(exitUsage, "goes with --data")
	execute(t, nil, "replay", "--data", empty, "--kind", "delivry").want(exitUsage, `did you mean "delivery"`)
	execute(t, nil, "replay", "--data", empty).want(exitFailed, "is not a data folder")
	if made, _ := os.ReadDir(empty); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}
