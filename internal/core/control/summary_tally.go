package control

import (
	"cmp"
	"maps"
	"slices"

	"github.com/useby/useby/internal/core/task"
	"github.com/useby/useby/shared/api"
)

// maxKeptRecords is how many of a ranking's records stay in memory. Of the tasks after those it
// keeps only the rank, so that a large offset takes little more memory than a small one.
const maxKeptRecords = 200

// tally counts a summary's matches, and keeps the first of them.
type tally struct {
	matches          int
	agents           map[string]api.AgentCounts
	tasks, attention ranking
}

func newTally(keep int) *tally {
	return &tally{agents: map[string]api.AgentCounts{}, tasks: ranking{size: keep}, attention: ranking{size: api.MaxSummaryAttention}}
}

func (t *tally) add(r *task.Record, agent agentStanding) {
	counts, known := t.agents[r.Agent]
	if !known {
		counts = api.AgentCounts{Agent: r.Agent, States: map[api.State]int{}}
	}
	t.matches++
	counts.Tasks++
	counts.States[r.State()]++
	place := ranked{rankOf(r, agent), r}
	if r.Phase() == api.PhaseCanceling {
		counts.Canceling++
	} else if agent.paused && r.Cancel.Held {
		counts.Held++
	}
	t.tasks.add(place)
	if r.Attention() != "" {
		counts.Attention++
		t.attention.add(place)
	}
	t.agents[r.Agent] = counts
}

// lacks returns how many more matches would fill the list.
func (t *tally) lacks() int { return t.tasks.size - t.matches }

func (t *tally) byAgent() []api.AgentCounts {
	list := make([]api.AgentCounts, 0, len(t.agents))
	for _, name := range slices.Sorted(maps.Keys(t.agents)) {
		list = append(list, t.agents[name])
	}
	return list
}

// The groups of a summary's list, in order.
const (
	groupCancelToCome = iota
	groupCanceling
	groupPaused
	groupOtherOpen
	groupClosed
)

// rank is a task's place in a summary.
type rank struct {
	group int
	at    task.Time
	id    string
}

// agentStanding is what keeps an agent's cancels from being sent.
type agentStanding struct {
	paused bool
	// downAt is the present time if the agent is down, and otherwise zero.
	downAt task.Time
}

// rankOf goes by the agent's pause, because a task is still marked as held for up to a minute
// after a resume, when its cancel is the most urgent of all.
func rankOf(r *task.Record, agent agentStanding) rank {
	if !r.Open() {
		return rank{groupClosed, -r.ClosedAt(), r.ID}
	}
	switch cancelAt := r.CancelAt(); {
	case r.Phase() == api.PhaseCanceling:
		return rank{groupCanceling, r.Cancel.Began, r.ID}
	case cancelAt != 0 && agent.paused:
		return rank{groupPaused, cancelAt, r.ID}
	case cancelAt != 0 && cancelAt <= agent.downAt:
		// These wait for their agent, and would hide the cancels that are about to happen.
		return rank{groupCanceling, cancelAt, r.ID}
	case cancelAt != 0:
		return rank{groupCancelToCome, cancelAt, r.ID}
	}
	_, deadline := r.NextDeadline()
	return rank{groupOtherOpen, deadline, r.ID}
}

// compare places a task that was read earlier against one that was read later. Ties must be
// broken in the same way for every offset, or pages would overlap.
func (earlier rank) compare(later rank) int {
	// Reading can stop among tasks that closed together, so those keep the index's order.
	tie := -1
	if later.group != groupClosed {
		tie = cmp.Compare(earlier.id, later.id)
	}
	return cmp.Or(cmp.Compare(earlier.group, later.group), cmp.Compare(earlier.at, later.at), tie)
}

type ranked struct {
	rank
	// record is nil after the first maxKeptRecords.
	record *task.Record
}

// ranking keeps the first size of the tasks that it is given, in order.
type ranking struct {
	size  int
	first []ranked
}

func (k *ranking) add(place ranked) {
	i, _ := slices.BinarySearchFunc(k.first, place.rank, ranked.compare)
	if i == k.size {
		return
	}
	k.first = slices.Insert(k.first[:min(len(k.first), k.size-1)], i, place)
	if len(k.first) > maxKeptRecords {
		k.first[max(i, maxKeptRecords)].record = nil
	}
}
