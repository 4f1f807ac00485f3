package cli

import (
	"slices"
	"time"

	"github.com/useby/useby/internal/cli/survey"
	"github.com/useby/useby/internal/core/adopt"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

// adoptionView is what adopt found and did.
type adoptionView struct {
	Agent  string          `json:"agent"`
	Policy api.NamedPolicy `json:"policy"`
	Paused bool            `json:"paused"`
	// Open counts the tasks to adopt, and States breaks them down.
	Open    int          `json:"open"`
	States  []stateCount `json:"states"`
	LeftOut leftOut      `json:"leftOut"`
	// Unknown holds the given ids that the agent has no task for.
	Unknown []string `json:"unknown"`

	Applied  bool             `json:"applied"`
	Adopted  int              `json:"adopted"`
	Known    int              `json:"known"`
	Failures []survey.Failure `json:"failures"`
}

type leftOut struct {
	Younger    int `json:"younger"`
	Undated    int `json:"undated"`
	Ended      int `json:"ended"`
	Unreadable int `json:"unreadable"`
}

type stateCount struct {
	State api.State `json:"state"`
	Tasks int       `json:"tasks"`
	Ages  ages      `json:"ages"`
	// CancelAfter is how long after its adoption a task that does not change is
	// cancelled, if it ever is.
	CancelAfter policy.Duration `json:"cancelAfter,omitzero"`
}

// ages counts tasks by the time since their status changed. The buckets do not overlap.
type ages struct {
	Hour    int `json:"underHour"`
	Day     int `json:"underDay"`
	Week    int `json:"underWeek"`
	Older   int `json:"older"`
	Undated int `json:"undated"`
}

func (a *ages) add(age time.Duration, dated bool) {
	switch {
	case !dated:
		a.Undated++
	case age < time.Hour:
		a.Hour++
	case age < 24*time.Hour:
		a.Day++
	case age < 7*24*time.Hour:
		a.Week++
	default:
		a.Older++
	}
}

// count fills in the view's counts, and returns the tasks to adopt. A2A tasks have no
// creation time, so a task's age is the age of its status.
func (v *adoptionView) count(found survey.Result, olderThan policy.Duration, now time.Time) (chosen []adopt.Listed) {
	v.LeftOut = leftOut{Ended: found.Ended, Unreadable: found.Unreadable}
	v.Unknown, v.Failures = append([]string{}, found.Unknown...), append([]survey.Failure{}, found.Failed...)
	states := adopt.OpenStates()
	for _, state := range states {
		v.States = append(v.States, stateCount{State: state, CancelAfter: forecastFor(v.Policy.Policy, state).cancel})
	}
	for _, t := range found.Open {
		switch age, dated := now.Sub(t.Timestamp.Std()), t.Timestamp != 0; {
		case olderThan != 0 && !dated:
			v.LeftOut.Undated++
		case olderThan != 0 && age < time.Duration(olderThan):
			v.LeftOut.Younger++
		default:
			chosen = append(chosen, t)
			count := &v.States[slices.Index(states, t.State)]
			count.Tasks++
			count.Ages.add(age, dated)
		}
	}
	v.Open, v.States = len(chosen), slices.DeleteFunc(v.States, func(s stateCount) bool { return s.Tasks == 0 })
	return chosen
}

// clocksIn holds the clocks that run in each open state. An adopted task has no parent, so
// orphaned is not among them.
var clocksIn = map[api.State][]policy.Clock{
	api.StateSubmitted:     {policy.TTL, policy.Submitted},
	api.StateWorking:       {policy.TTL, policy.Working, policy.Idle},
	api.StateInputRequired: {policy.TTL, policy.InputRequired},
	api.StateAuthRequired:  {policy.TTL, policy.AuthRequired},
}

// forecast is the time from adoption to the first step of each kind, for a task that
// never changes. Zero means never.
type forecast struct{ escalate, cancel, wouldCancel policy.Duration }

func forecastFor(p policy.Policy, state api.State) (f forecast) {
	for _, clock := range clocksIn[state] {
		rule := p.Clocks[clock]
		at := rule.Limit
		for _, step := range rule.Then {
			first := &f.cancel
			switch {
			case step.Action == policy.Renew:
				// The first look at a task counts as progress.
				if at < step.Grant {
					at += step.Grant
				}
				continue
			case step.Action == policy.Escalate:
				first = &f.escalate
			case p.Shadow:
				first = &f.wouldCancel
			}
			if *first == 0 || at < *first {
				*first = at
			}
			at += step.Grant
		}
	}
	return f
}
