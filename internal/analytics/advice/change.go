package advice

import "github.com/useby/useby/internal/analytics/survival"

// Verdict says what came of a change to a policy.
type Verdict string

// The verdicts. The target is that a clock cancels no more than keep leaves.
const (
	// Worked means that the clock now meets the target.
	Worked Verdict = "worked"
	// PartlyWorked means that it misses the target, but clearly cancels fewer.
	PartlyWorked Verdict = "partly worked"
	// DidNotWork means that it misses the target, and does not clearly cancel fewer.
	DidNotWork Verdict = "did not work"
	// TooEarly means that chance, or the tasks still open, could tip it either way.
	TooEarly Verdict = "too early to tell"
)

// Change compares a policy's two latest revisions.
type Change struct {
	Verdict Verdict `json:"verdict"`
	Before  Cost    `json:"before"`
	After   Cost    `json:"after"`
}

func (q question) change() *Change {
	if len(q.group.Revisions) < 2 {
		return nil
	}
	c := &Change{Before: costOf(q.group.Revisions[1], q.clock), After: costOf(q.group.Revisions[0], q.clock)}
	if c.Before.Cancelled+c.After.Cancelled == 0 && (c.Before.LimitMs == c.After.LimitMs || c.After.Own) {
		return nil
	}
	// The slow tasks are the last to settle, so at first any limit seems to work. A
	// verdict stands only if it would whatever became of the open ones.
	open := q.present().Pending
	all := c.After.Settled + open
	c.Verdict = q.judge(c.Before, c.After.Cancelled, all)
	if c.Verdict != q.judge(c.Before, c.After.Cancelled+open, all) {
		c.Verdict = TooEarly
	}
	return c
}

func (q question) judge(before Cost, cancelled, of int) Verdict {
	if of < fewest {
		return TooEarly
	}
	target := 1 - q.keep
	low, high := survival.Wilson(cancelled, of)
	switch {
	case float64(cancelled) <= target*float64(of) && high <= 2*target:
		return Worked
	case low <= target:
		return TooEarly
	case before.Settled == 0:
		return DidNotWork
	}
	if was, _ := survival.Wilson(before.Cancelled, before.Settled); high < was {
		return PartlyWorked
	}
	return DidNotWork
}
