package control

import (
	"context"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/local/bolt"
	"github.com/useby/useby/shared/api"
)

type noWakeups struct{}

func (noWakeups) Schedule(context.Context, store.Wakeup) error { return nil }

func TestAPageOfLargeTasksFitsInALambdaReply(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	file, err := bolt.Open(filepath.Join(t.TempDir(), "db"))
	check(err)
	defer file.Close()
	cfg, err := config.Parse("useby.yaml", []byte("agents: {a: {url: 'https://a.example.com'}}"))
	check(err)
	clock, log := wallclock.System{}, slog.New(slog.DiscardHandler)
	c := New(cfg, store.NewTasks(file, noWakeups{}, clock, log), clock, log)

	// JSON spells each of these characters in six bytes.
	regs, references := make([]api.Registration, 80), slices.Repeat([]string{strings.Repeat("<", 512)}, 32)
	for i := range regs {
		regs[i] = api.Registration{Agent: "a", TaskID: strconv.Itoa(i), ReferenceTaskIDs: references}
	}
	c.RegisterAll(t.Context(), regs)

	listed := 0
	for cursor, more := "", true; more; {
		page, err := c.List(t.Context(), api.Filter{}, MaxLimit, cursor)
		check(err)
		if sent, _ := json.Marshal(page); len(sent) > 3<<20 {
			t.Fatalf("a page of %d tasks takes %d bytes", len(page.Tasks), len(sent))
		}
		listed, cursor, more = listed+len(page.Tasks), page.NextCursor, page.NextCursor != ""
	}
	if listed != len(regs) {
		t.Errorf("%d of %d tasks were listed", listed, len(regs))
	}
}
