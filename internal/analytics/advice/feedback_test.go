package advice_test

import (
	"slices"
	"testing"
	"time"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/testkit/fakelogs"
)

const rounds, tasksPerRound = 20, 2000

// Each round goes through the rules, the log's files and the advice, and sees only
// the tasks that ran under the last round's limit.
func TestFollowingTheAdviceKeepsTheTarget(t *testing.T) {
	t.Parallel()
	dice, limit, changes := fakelogs.NewRandom(1), time.Hour, 0
	for round := range rounds {
		f := newFixture(t)
		f.Random = dice
		read := f.play(tasksPerRound, ttl(limit), func(_ int, s *script) { s.Lag = f.LogNormal(100*time.Millisecond, 1) }).read(logscan.Window{})
		expired := read.Groups[0].Outcomes.Expired
		t.Logf("round %d: %s cancels %.1f%%", round+1, limit, 100*float64(expired)/tasksPerRound)
		if expired > tasksPerRound*5/100 || round > 0 && limit > 2*trueP95 {
			t.Errorf("round %d: a limit of %s cancelled %d of %d", round+1, limit, expired, tasksPerRound)
		}
		if suggested := advice.All(read, 0.95)[0].SuggestedMs; suggested != nil {
			limit, changes = time.Duration(*suggested)*time.Millisecond, changes+1
		}
	}
	if changes < rounds*3/4 {
		t.Errorf("only %d of %d rounds gave a limit", changes, rounds)
	}
}

func TestThePercentileOfFinishedTasksCancelsEverMore(t *testing.T) {
	dice, limit, cancelled := fakelogs.NewRandom(1), time.Hour, 0
	for round := range rounds {
		var finished []time.Duration
		for range tasksPerRound {
			if took := dice.LogNormal(time.Minute, 1); took <= limit {
				finished = append(finished, took)
			}
		}
		slices.Sort(finished)
		cancelled = tasksPerRound - len(finished)
		t.Logf("round %d: %s cancels %.1f%%", round+1, limit, 100*float64(cancelled)/tasksPerRound)
		limit = finished[len(finished)*95/100]
	}
	if cancelled <= tasksPerRound/2 {
		t.Errorf("the last round cancelled only %d of %d", cancelled, tasksPerRound)
	}
}
