package dynamo

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/control"
	"github.com/useby/useby/internal/core/store"
	"github.com/useby/useby/shared/api"
)

// shown is what the API says of an agent's pause.
type shown struct {
	paused  bool
	partial api.PauseChange
}

var partlyPaused, partlyResumed = shown{partial: api.PartialPause}, shown{partial: api.PartialResume}

func whole(paused bool) shown { return shown{paused: paused} }

// held is how many copies hold cancels back after a whole change.
func held(paused bool) int {
	if paused {
		return pauseCopies
	}
	return 0
}

// wantPause fails unless the API shows want, and that many copies hold cancels back.
func wantPause(t *testing.T, s *Store, want shown, holding int) {
	t.Helper()
	cfg := &config.Config{Agents: map[string]config.Agent{"quotes": {Name: "quotes"}}}
	list, err := control.New(cfg, store.NewTasks(s, nil, nil, nil), nil, nil).Agents(t.Context())
	must(t, err)
	copies := 0
	for n := range int64(pauseCopies) {
		it, err := s.get(t.Context(), pauseID("quotes", n))
		must(t, err)
		if it.flag(attrPaused) {
			copies++
		}
	}
	if got := (shown{list.Agents[0].Paused, list.Agents[0].Partial}); got != want || copies != holding {
		t.Errorf("got %+v with %d copies paused, want %+v with %d", got, copies, want, holding)
	}
}

func wantFinished(t *testing.T, s *Store, want bool) {
	t.Helper()
	if got, err := s.FinishPause(t.Context(), "quotes"); got != want || err != nil {
		t.Errorf("FinishPause = %t, %v; want %t", got, err, want)
	}
}

// wantAtRest fails unless reading the pause and finishing it each cost one read.
func (tb table) wantAtRest(t *testing.T) {
	t.Helper()
	var calls atomic.Int32
	counted := tb.through(func(c call) (*http.Response, error) {
		calls.Add(1)
		return c.pass()
	})
	wantFinished(t, counted, false)
	_, err := counted.Pause(t.Context(), "quotes")
	if must(t, err); calls.Load() != 2 {
		t.Errorf("made %d calls, want 2", calls.Load())
	}
}

// throttling returns a store whose writes fail if their bodies pass the test.
func (tb table) throttling(fails func(body string) bool) *Store {
	return tb.through(func(c call) (*http.Response, error) {
		if c.operation == "PutItem" && fails(c.body) {
			return c.refuse("ProvisionedThroughputExceededException")
		}
		return c.pass()
	})
}

func ninthCopy(body string) bool { return strings.Contains(body, pauseID("quotes", 9)) }
func everyCopy(body string) bool { return !strings.Contains(body, turnID("quotes")) }

func TestAPartialChangeIsShownAndFinished(t *testing.T) {
	tb := newTable(t)
	tb.wantAtRest(t)
	for _, c := range []struct {
		paused  bool
		fails   func(string) bool
		want    shown
		holding int
	}{
		{true, ninthCopy, partlyPaused, pauseCopies - 1},
		{false, ninthCopy, partlyResumed, 1},
		{true, everyCopy, partlyPaused, 0},
		{false, everyCopy, partlyResumed, pauseCopies},
	} {
		err := tb.throttling(c.fails).SetPause(t.Context(), "quotes", store.Pause{Paused: c.paused})
		if !strings.Contains(fmt.Sprint(err), "try again") {
			t.Errorf("got error %v, want one that says to try again", err)
		}
		if _, err := tb.throttling(c.fails).FinishPause(t.Context(), "quotes"); err == nil {
			t.Error("FinishPause hid a failure")
		}
		wantPause(t, tb.Store, c.want, c.holding)

		wantFinished(t, tb.Store, true)
		wantPause(t, tb.Store, whole(c.paused), held(c.paused))
		tb.wantAtRest(t)
	}
}

func TestAPauseThatIsNotMarkedDoneStillHolds(t *testing.T) {
	tb := newTable(t)
	unmarked := tb.throttling(func(body string) bool { return strings.Contains(body, `"`+attrDone+`"`) })
	must(t, unmarked.SetPause(t.Context(), "quotes", store.Pause{Paused: true}))
	wantPause(t, tb.Store, whole(true), pauseCopies)
	wantFinished(t, tb.Store, false)
	tb.wantAtRest(t)
}

// firstRelease writes a change as that release did, but only to the copies from one
// number up to another.
func (tb table) firstRelease(t *testing.T, turn int64, paused bool, from, to int64) {
	t.Helper()
	put := func(it item) {
		it["turn"] = number(turn)
		_, err := tb.client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: tb.table, Item: it})
		must(t, err)
	}
	put(key("pause-turn-quotes"))
	for n := from; n < to; n++ {
		it := key(fmt.Sprintf("pause-%d-quotes", n))
		it["paused"], it["pause"] = &types.AttributeValueMemberBOOL{Value: paused}, text(fmt.Sprintf(`{"paused":%t,"at":1}`, paused))
		put(it)
	}
}

func TestAChangeOfTheFirstReleaseIsShownAndFinished(t *testing.T) {
	tb := newTable(t)
	for i, c := range []struct {
		paused   bool
		from, to int64
		want     shown
		holding  int
	}{
		{true, 0, 3, partlyPaused, 3},
		{false, 1, 15, partlyResumed, 2},
		{true, 0, pauseCopies, whole(true), pauseCopies},
	} {
		tb.firstRelease(t, int64(i+1), c.paused, c.from, c.to)
		wantPause(t, tb.Store, c.want, c.holding)
		wantFinished(t, tb.Store, c.want.partial != "")
		wantPause(t, tb.Store, whole(c.paused), held(c.paused))
		tb.wantAtRest(t)
	}

	// During a deploy, a sweep can come between that release's turn and its copies.
	tb.firstRelease(t, 4, false, 0, 0)
	wantFinished(t, tb.Store, false)
	wantPause(t, tb.Store, whole(true), pauseCopies)
	tb.firstRelease(t, 4, false, 0, pauseCopies)
	wantPause(t, tb.Store, whole(false), 0)
}

func TestFinishingAResumeUndoesNoLaterPause(t *testing.T) {
	tb := newTable(t)
	must(t, tb.SetPause(t.Context(), "quotes", store.Pause{Paused: true}))
	if tb.throttling(ninthCopy).SetPause(t.Context(), "quotes", store.Pause{}) == nil {
		t.Fatal("the resume did not fail")
	}
	wantFinished(t, tb.through(func(c call) (*http.Response, error) {
		if c.operation == "PutItem" && ninthCopy(c.body) {
			if err := tb.SetPause(t.Context(), "quotes", store.Pause{Paused: true}); err != nil {
				t.Error(err)
			}
		}
		return c.pass()
	}), true)
	wantPause(t, tb.Store, whole(true), pauseCopies)
}

func TestALateWriteCannotUndoAFinishedPause(t *testing.T) {
	tb := newTable(t)
	must(t, tb.SetPause(t.Context(), "quotes", store.Pause{Paused: true}))
	// The resume's write of one copy is slow. The pause after it fails on that copy,
	// which is still paused, so all of them agree when the sweep comes.
	resume, err := tb.takeTurn(t.Context(), "quotes", store.Pause{})
	must(t, err)
	if tb.throttling(ninthCopy).SetPause(t.Context(), "quotes", store.Pause{Paused: true}) == nil {
		t.Fatal("the pause did not fail")
	}
	wantFinished(t, tb.Store, false)
	must(t, tb.putCopies(t.Context(), "quotes", resume))
	wantPause(t, tb.Store, whole(true), pauseCopies)
}

func TestAChangeThatIsOvertakenUndoesNothing(t *testing.T) {
	for _, later := range []bool{true, false} {
		tb := newTable(t)
		slow := tb.through(func(c call) (*http.Response, error) {
			if strings.Contains(c.body, pauseID("quotes", 9)) {
				if err := tb.SetPause(t.Context(), "quotes", store.Pause{Paused: later}); err != nil {
					t.Error(err)
				}
			}
			return c.pass()
		})
		must(t, slow.SetPause(t.Context(), "quotes", store.Pause{Paused: !later}))
		wantPause(t, tb.Store, whole(later), held(later))
	}
}
