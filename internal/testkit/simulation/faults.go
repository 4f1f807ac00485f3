package simulation

import (
	"math/rand/v2"
	"time"
)

// fault is something that can go wrong, in the words of the trace.
type fault string

// The faults of useby's own machines and of AWS.
const (
	crash          fault = "the process crashes"
	freeze         fault = "the process freezes"
	stall          fault = "the process freezes between its commit and its cancel"
	shortOfTime    fault = "the invocation is short of time"
	slowRequest    fault = "the request is slow"
	slowReply      fault = "the reply is slow"
	throttled      fault = "the request is throttled"
	replyLost      fault = "the write succeeds and reports failure"
	falseConflict  fault = "the write succeeds and reports a conflict"
	landsLate      fault = "the write reports failure and lands later"
	staleIndex     fault = "the index is stale"
	itemPurged     fault = "an open task's item is deleted"
	upgraded       fault = "an earlier release made the last look"
	messageLost    fault = "the message is lost"
	messageLate    fault = "the message is late"
	messageDoubled fault = "the message is doubled"
	tickLost       fault = "the scheduled sweep is skipped"
	tickDoubled    fault = "the scheduled sweep is doubled"
	batchLost      fault = "the stream's batch is lost"
	batchLate      fault = "the stream's batch is late"
	batchDoubled   fault = "the stream's batch is doubled"
)

// The faults of agents.
const (
	agentSlow       fault = "the agent is slow"
	agentHangs      fault = "the agent hangs"
	agentDown       fault = "the agent cannot be reached"
	agentErrs       fault = "the agent answers with an error"
	agentDenies     fault = "the agent rejects the credential"
	agentBusy       fault = "the agent asks for a rest"
	breakerOpen     fault = "the agent is put off"
	agentRemoved    fault = "the agent has left the configuration"
	otherReplica    fault = "another replica answers"
	agentForgets    fault = "the agent forgets the task"
	agentRefuses    fault = "the agent refuses the cancel"
	agentIgnores    fault = "the agent accepts the cancel and carries on"
	agentDawdles    fault = "the agent cancels much later"
	agentKills      fault = "the agent fails the task under the cancel"
	agentKillsLater fault = "the agent fails the task a moment after the cancel"
	agentAsks       fault = "the agent answers the cancel with a question"
	cardDown        fault = "the agent's card cannot be read"
	agentReplyLost  fault = "the agent acts and its reply is lost"
	agentFloods     fault = "the agent floods useby with events"
	wrongTimestamp  fault = "the agent's timestamp is wrong"
)

// likelihood is the most that a fault's chance can be, each time that it could strike.
type likelihood struct {
	fault fault
	most  float64
}

var (
	ownFaults = []likelihood{
		{crash, .02}, {freeze, .02}, {stall, .9}, {shortOfTime, .1}, {slowRequest, .1}, {slowReply, .15}, {throttled, .15},
		{replyLost, .15}, {falseConflict, .1}, {landsLate, .1}, {staleIndex, .7}, {itemPurged, .1}, {upgraded, .6},
		{messageLost, .4}, {messageLate, .4}, {messageDoubled, .8}, {tickLost, .4}, {tickDoubled, .7},
		{batchLost, .5}, {batchLate, .5}, {batchDoubled, .6},
	}
	agentFaults = []likelihood{
		{agentSlow, .8}, {agentHangs, .3}, {agentDown, .4}, {agentErrs, .2}, {agentDenies, .3}, {agentBusy, .1},
		{breakerOpen, .2}, {agentRemoved, .1}, {otherReplica, .4}, {agentForgets, .04}, {agentRefuses, 1.3},
		{agentIgnores, .8}, {agentDawdles, .7}, {agentReplyLost, .3}, {agentFloods, .3}, {wrongTimestamp, 1},
		{agentKills, .8}, {agentKillsLater, .6}, {agentAsks, .2}, {cardDown, 1},
	}
)

// odds holds each fault's chance in one run.
type odds map[fault]float64

// dice is a run's one source of chance.
type dice struct{ *rand.Rand }

// odds leaves out about half of the faults. With all of them at once, few runs
// would get far enough to meet the rarer races.
func (d dice) odds(table []likelihood) odds {
	o := odds{}
	for _, l := range table {
		if d.chance(.5) {
			o[l.fault] = d.Float64() * l.most
		}
	}
	return o
}

func (d dice) chance(p float64) bool { return p > 0 && d.Float64() < p }

// between returns a duration in whole microseconds.
func (d dice) between(least, most time.Duration) time.Duration {
	return least + time.Duration(d.Int64N(int64(most-least)+1)).Truncate(time.Microsecond)
}

// hop returns the time of one healthy trip across the network.
func (d dice) hop() time.Duration { return d.between(time.Millisecond, 10*time.Millisecond) }

// delay returns a length of trouble: as often under a second as longer than a lease.
func (d dice) delay() time.Duration {
	return d.between(20*time.Millisecond, pick(d, time.Second, 5*time.Second, 40*time.Second))
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }
