package outbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/notify"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is an outbox on a fake clock. As its sender, it hangs on the destination
// "dead", and fails an event called "bad" three times, an hour apart.
type world struct {
	*Outbox
	t    *testing.T
	path string
	stop func()

	mu       sync.Mutex
	attempts []string
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, path: filepath.Join(t.TempDir(), File), stop: func() {}}
		defer func() { w.stop() }()
		test(w)
	})
}

// start stops the outbox, and opens its file again with these destinations.
func (w *world) start(ids ...string) {
	w.stop()
	var destinations []notify.Destination
	for _, id := range ids {
		destinations = append(destinations, notify.Destination{ID: id, Webhook: config.Webhook{Events: []api.EventType{api.EventEscalated}}})
	}
	var err error
	w.Outbox, err = Open(w.path, destinations)
	must(w.t, err)
	ctx, cancel := context.WithCancel(w.t.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx, w, slog.New(slog.DiscardHandler)) })
	w.stop = sync.OnceFunc(func() {
		cancel()
		running.Wait()
		must(w.t, w.Close())
	})
	synctest.Wait()
}

func (w *world) Attempt(ctx context.Context, destination string, body []byte, attempt int) *notify.Failure {
	n, err := notify.Decode(body)
	w.mu.Lock()
	w.attempts = append(w.attempts, fmt.Sprintf("%s:%s#%d", destination, n.ID, attempt))
	w.mu.Unlock()
	switch {
	case destination == "dead":
		<-ctx.Done()
		return &notify.Failure{Reason: "cut short", Wait: time.Hour}
	case err != nil, n.ID == "bad" && attempt == 3:
		return &notify.Failure{Reason: "refused"}
	case n.ID == "bad":
		return &notify.Failure{Reason: "refused", Wait: time.Hour}
	}
	return nil
}

func (w *world) add(ids ...string) {
	all := []api.Notification{{Event: api.Event{ID: "unwanted", Type: api.EventClosed}}}
	for _, id := range ids {
		all = append(all, api.Notification{Event: api.Event{ID: id, Type: api.EventEscalated}, Task: api.Task{ID: task.ID("a", "", id)}})
	}
	skipped, err := w.Add(all)
	must(w.t, errors.Join(append(skipped, err)...))
}

// after lets time pass, and checks the attempts since it was last called.
func (w *world) after(d time.Duration, want string) {
	w.t.Helper()
	<-time.After(d)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	slices.Sort(w.attempts)
	if got := strings.Join(w.attempts, " "); got != want {
		w.t.Fatalf("the attempts were %q, want %q", got, want)
	}
	w.attempts = nil
}

func (w *world) kept(want ...string) {
	w.t.Helper()
	all, err := w.List()
	must(w.t, err)
	var got []string
	for _, u := range all {
		got = append(got, fmt.Sprintf("%s:%s %s", u.Destination, u.Notification.ID, u.Error))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.t.Fatalf("it keeps %q, want %q", got, want)
	}
}

func (w *world) replay(destination string, want int) {
	w.t.Helper()
	got, err := w.Replay(func(u notify.Undelivered) bool { return u.Destination == destination })
	if got != want || err != nil {
		w.t.Fatalf("replayed %d, want %d: %v", got, want, err)
	}
}

func TestAFailingEventBlocksNothingAndIsKeptForReplay(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("a", "b")
		w.add("bad", "1")
		w.after(0, "a:1#1 a:bad#1 b:1#1 b:bad#1")
		w.add("2")
		w.after(time.Hour-time.Second, "a:2#1 b:2#1")
		w.start("b", "a")
		w.after(0, "")
		w.after(time.Second, "a:bad#2 b:bad#2")
		w.after(5*time.Hour, "a:bad#3 b:bad#3")
		w.kept("a:bad refused", "b:bad refused")

		w.replay("a", 1)
		w.after(0, "a:bad#1")
		w.kept("b:bad refused")
		w.after(notify.KeptFor, "a:bad#2 a:bad#3")
		w.kept("a:bad refused")
	})
}

func TestADeadDestinationHoldsUpNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		const hung = "dead:1#1 dead:2#1 dead:3#1 dead:4#1 dead:5#1 dead:6#1 dead:7#1 dead:8#1"
		w.start("dead", "a")
		w.add(strings.Fields("1 2 3 4 5 6 7 8 9")...)
		w.after(0, "a:1#1 a:2#1 a:3#1 a:4#1 a:5#1 a:6#1 a:7#1 a:8#1 a:9#1 "+hung)
		// Attempts that a restart cuts short do not count.
		w.start("dead", "a")
		w.after(0, hung)
	})
}

func TestDeliveriesForADestinationThatLeftGoToNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("a")
		w.add("bad")
		w.after(0, "a:bad#1")
		w.start("b")
		w.replay("a", 0)
		w.after(24*time.Hour, "")
		w.kept("a:bad the destination left the configuration")
		w.start("b", "a")
		w.replay("a", 1)
		w.after(0, "a:bad#1")
	})
}

func TestADamagedDeliveryIsSetAside(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start("a")
		must(w.t, w.db.Update(func(tx *bbolt.Tx) error { return pending(tx, "a").Put(make([]byte, 16), []byte("{")) }))
		w.add("1")
		w.after(time.Hour, "a:#1 a:1#1")
		w.kept("a: refused")
	})
}

func TestANewerFileIsRefusedAndLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), File)
	o, err := Open(path, nil)
	must(t, err)
	must(t, o.db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("2")) }))
	must(t, o.Close())
	before, err := os.ReadFile(path)
	must(t, err)

	_, err = Open(path, nil)
	if after, _ := os.ReadFile(path); !errors.Is(err, store.ErrNewerFormat) || !bytes.Equal(before, after) {
		t.Errorf("got %v; want the file refused as newer, and unchanged", err)
	}
}
