package api

import "time"

// The limits of a [Summary].
const (
	// MaxSummaryReads is the most tasks that are read for one.
	MaxSummaryReads = 10_000
	// MaxSummaryTasks is the most that it lists.
	MaxSummaryTasks = 50
	// MaxSummaryAttention is the most that it lists as needing a person.
	MaxSummaryAttention = 10
)

// SummaryQuery chooses the tasks of a [Summary]. They are open ones, unless the filter has
// an outcome, which cannot be finished.
type SummaryQuery struct {
	Filter
	Limit  int `json:"limit,omitempty" minimum:"1" maximum:"50" doc:"The most tasks to list; 10 by default."`
	Offset int `json:"offset,omitempty" minimum:"0" maximum:"10000" doc:"How many matches to pass over before those that are listed."`
}

// Summary counts the tasks that match a filter, and lists the most urgent. Its work is bounded,
// so it can be truncated.
type Summary struct {
	At        time.Time     `json:"at" doc:"useby's own time."`
	Caller    string        `json:"caller" doc:"Who asked, as events would record it."`
	Matches   int           `json:"matches" doc:"How many of the tasks that were read match."`
	Agents    []AgentCounts `json:"agents" doc:"The matches of each agent that has any, in order of name."`
	Tasks     []Task        `json:"tasks" doc:"Without their history. Open tasks come in this order: those with a cancel to come, soonest first; those being cancelled, or overdue at an agent that is down; those whose cancel waits for their paused agent; the rest. Closed tasks come latest first. Once the reply passes 1 MiB, the rest also lack their labels and referenceTaskIds."`
	Attention []Task        `json:"attention" doc:"The first 10 matches that need a person, in the same order."`
	Read      int           `json:"read" doc:"How many tasks were read, of any agent, which is what the request cost."`
	Truncated bool          `json:"truncated,omitempty" doc:"Some tasks were not read. useby reads the open tasks that it will look at soonest, and only as many closed ones as fill the list."`
	// CompleteUntil is zero unless a summary of open tasks is truncated.
	CompleteUntil time.Time `json:"completeUntil,omitzero" doc:"Set if open tasks were left unread. If nothing changes, no clock cancels one of those before this. It can be in the past."`
}

// AgentCounts counts one agent's tasks in a [Summary].
type AgentCounts struct {
	Agent     string        `json:"agent" doc:"The agent's name. It may have left the configuration."`
	Tasks     int           `json:"tasks" doc:"Its matches."`
	States    map[State]int `json:"states" doc:"Its matches by their state as last seen."`
	Attention int           `json:"attention" doc:"Those that need a person."`
	Canceling int           `json:"canceling" doc:"Those whose cancel has begun."`
	Held      int           `json:"held" doc:"Those whose cancel is held back by a pause."`
}
