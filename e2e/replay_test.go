package e2e_test

import (
	"slices"
	"testing"

	"github.com/useby/useby/internal/cli/replay"
	"github.com/useby/useby/internal/core/eventlog"
	"github.com/useby/useby/internal/testkit/localaws"
	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/shared/api"
)

// batches runs useby replay on the stream's failed batches.
func (s *scene) batches(flags ...string) []replay.Item {
	s.Helper()
	var result struct{ Items []replay.Item }
	s.decode([]byte(s.operator(append([]string{"replay", "--stack", "useby", "--kind", "batch", "--json"}, flags...)...)), &result)
	return result.Items
}

// The stream delivers nothing here, so whatever arrives was replayed.
func TestReplayOfDiscardedBatches(t *testing.T) {
	onAWS(t, localaws.Faults{DiscardRecords: true},
		scenario{"the row and the webhook arrive", discardedBatches},
		scenario{"a stack that is not there is named", func(s *scene) {
			s.says(s.operatorFails("replay", "--stack", "other"), "stack other in us-east-1", "does not exist")
		}},
	)
}

func discardedBatches(s *scene) {
	w := s.watch(script{}, registration{Agent: "alerts", Policy: "watched"})
	must(s.api().Release(s.Context(), w.first.ID, api.Why{})).in(s)
	logged := func() bool {
		rows := must(testbed.Rows[eventlog.Outcome](s.Context(), s.runtime, eventlog.Outcomes)).in(s)
		return slices.ContainsFunc(rows, func(row eventlog.Outcome) bool { return row.ID == w.first.ID })
	}

	var listed []replay.Item
	s.await("both readers' batches", func() bool {
		listed = s.batches()
		to := func(reader string) bool {
			return slices.ContainsFunc(listed, func(i replay.Item) bool { return i.To == reader && i.Status == replay.Ready })
		}
		return to("recorder") && to("notifier")
	})
	equal(s, "after a preview, anything arrived", logged() || len(w.posts("/closed")) > 0, false)

	sent := map[string]bool{}
	s.await("the row and the webhook", func() bool {
		for _, item := range s.batches("--apply") {
			equal(s, "status", item.Status, replay.Sent)
			equal(s, "a batch was sent twice", sent[item.Name], false)
			sent[item.Name] = true
		}
		return logged() && len(w.posts("/closed")) > 0
	})
	for _, item := range listed {
		equal(s, "a listed batch was sent", sent[item.Name], true)
	}
}
