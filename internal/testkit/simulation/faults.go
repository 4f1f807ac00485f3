package simulation

import "time"

// fault is something that can go wrong. Its value is its name in the trace and the counts.
type fault string

// The faults of useby's own machines and of AWS.
const (
	crash             fault = "the process crashes"
	freeze            fault = "the process freezes"
	freezeAfterCommit fault = "the process freezes between its commit and its cancel"
	shortOfTime       fault = "the invocation is short of time"
	slowRequest       fault = "the request is slow"
	slowReply         fault = "the reply is slow"
	throttled         fault = "the request is throttled"
	replyLost         fault = "the write succeeds and reports failure"
	falseConflict     fault = "the write succeeds and reports a conflict"
	writeAppliedLate  fault = "the write reports failure and lands later"
	staleIndex        fault = "the index is stale"
	childUnlisted     fault = "the index lacks a child"
	strangerListed    fault = "the index lists a task that is no child"
	itemPurged        fault = "an open task's item is deleted"
	upgraded          fault = "an earlier release made the last look"
	messageLost       fault = "the message is lost"
	messageLate       fault = "the message is late"
	messageDuplicated fault = "the message is duplicated"
	tickLost          fault = "the scheduled sweep is skipped"
	tickDuplicated    fault = "the scheduled sweep is duplicated"
	batchLost         fault = "the stream's batch is lost"
	batchLate         fault = "the stream's batch is late"
	batchDuplicated   fault = "the stream's batch is duplicated"
)

// The faults of agents.
const (
	agentSlow           fault = "the agent is slow"
	agentHangs          fault = "the agent hangs"
	agentDown           fault = "the agent cannot be reached"
	agentErrorReply     fault = "the agent answers with an error"
	agentRejectsAuth    fault = "the agent rejects the credential"
	agentRetryAfter     fault = "the agent asks for a rest"
	breakerOpen         fault = "the circuit breaker is open"
	agentRemoved        fault = "the agent has left the configuration"
	otherReplica        fault = "another replica answers"
	agentForgets        fault = "the agent forgets the task"
	agentRefuses        fault = "the agent refuses the cancel"
	agentIgnores        fault = "the agent accepts the cancel and carries on"
	agentCancelsLate    fault = "the agent cancels much later"
	agentFailsTask      fault = "the agent fails the task under the cancel"
	agentFailsTaskLater fault = "the agent fails the task a moment after the cancel"
	agentAsks           fault = "the agent answers the cancel with a question"
	cardDown            fault = "the agent's card cannot be read"
	agentReplyLost      fault = "the agent acts and its reply is lost"
	agentFloods         fault = "the agent floods useby with events"
	wrongTimestamp      fault = "the agent's timestamp is wrong"
)

// faultLimit is the highest probability that a run can give a fault. It applies each time that
// the fault could happen.
type faultLimit struct {
	fault     fault
	maxChance float64
}

var (
	systemFaults = []faultLimit{
		{crash, .02}, {freeze, .02}, {freezeAfterCommit, .9}, {shortOfTime, .1}, {slowRequest, .1}, {slowReply, .15}, {throttled, .15},
		{replyLost, .15}, {falseConflict, .1}, {writeAppliedLate, .1}, {staleIndex, .7}, {itemPurged, .1}, {upgraded, .6},
		{childUnlisted, 1}, {strangerListed, .7},
		{messageLost, .4}, {messageLate, .4}, {messageDuplicated, .8}, {tickLost, .4}, {tickDuplicated, .7},
		{batchLost, .5}, {batchLate, .5}, {batchDuplicated, .6},
	}
	agentFaults = []faultLimit{
		{agentSlow, .8}, {agentHangs, .3}, {agentDown, .4}, {agentErrorReply, .2}, {agentRejectsAuth, .3}, {agentRetryAfter, .1},
		{breakerOpen, .2}, {agentRemoved, .1}, {otherReplica, .4}, {agentForgets, .04}, {agentRefuses, 1.3},
		{agentIgnores, .8}, {agentCancelsLate, .7}, {agentReplyLost, .3}, {agentFloods, .3}, {wrongTimestamp, 1},
		{agentFailsTask, .8}, {agentFailsTaskLater, .6}, {agentAsks, .2}, {cardDown, 1},
	}
)

// probabilities holds each fault's probability in one run.
type probabilities map[fault]float64

// drawFaults chooses a run's probabilities, and leaves out about half of the faults. With all
// of them at once, few runs would get far enough to reach the rarer races.
func (r random) drawFaults(table []faultLimit) probabilities {
	chances := probabilities{}
	for _, l := range table {
		if r.chance(.5) {
			chances[l.fault] = r.Float64() * l.maxChance
		}
	}
	return chances
}

// inject reports whether a fault of useby or AWS happens now. These faults stop after the
// plan's faultPeriod, so that every task can be expected to close.
func (s *simulator) inject(f fault, label string) bool {
	return time.Since(start) < s.plan.faultPeriod && s.injectFrom(s.plan.faults, f, label)
}

// injectFrom reports whether a fault happens now, given its probability in chances.
func (s *simulator) injectFrom(chances probabilities, f fault, label string) bool {
	if !s.chance(chances[f]) {
		return false
	}
	s.count(string(f))
	s.tracef(label, "! %s", f)
	return true
}
