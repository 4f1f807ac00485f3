package local

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/useby/useby/internal/core/compact"
	"github.com/useby/useby/internal/testkit/sampleevents"
)

func TestTheCompactorRestsForLongerThanItWorks(t *testing.T) {
	clock := &sampleevents.Clock{Time: sampleevents.RegisteredAt}
	rest := restAfterWork(clock)
	for work, want := range map[time.Duration]time.Duration{0: 0, time.Second: 4 * time.Second, time.Hour: maxRest} {
		clock.Time = clock.Time.Add(work)
		began := clock.Time
		if err := rest(t.Context()); err != nil || clock.Time.Sub(began) != want {
			t.Errorf("after %s it rested for %s: %v", work, clock.Time.Sub(began), err)
		}
	}
}

func TestAFailedCompactionIsLoggedAndMeasured(t *testing.T) {
	f := newFixture(t)
	f.check(os.MkdirAll(filepath.Join(f.dir, "data", compact.ProgressFile), 0o700))
	f.start("agents: {quotes: {url: '$AGENT'}}")
	f.awaitLog("compacting the logs failed")
	f.awaitMetrics("useby_compaction_failed 1", "useby_compacted_files_total 0")
}
