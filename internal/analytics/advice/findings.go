package advice

import (
	"fmt"
	"math"

	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/policy"
)

// Kind says what a finding is about.
type Kind string

// The kinds of finding.
const (
	Estimate      Kind = "estimate"
	TooFew        Kind = "too-few"
	CannotTell    Kind = "cannot-tell"
	Undercounted  Kind = "undercounted"
	Costs         Kind = "cost"
	InTime        Kind = "in-time"
	KillsProgress Kind = "kills-progress"
	Needless      Kind = "needless"
	Changed       Kind = "change"
	SeveralWaits  Kind = "several-waits"
	Adopted       Kind = "adopted"
)

// Finding is one conclusion from the data. Its text is part of the --json output.
type Finding struct {
	Kind Kind   `json:"kind"`
	Text string `json:"text"`
}

func finding(kind Kind, format string, args ...any) *Finding {
	return &Finding{kind, fmt.Sprintf(format, args...)}
}

func (e estimator) findings(a Advice) (all []Finding) {
	for _, f := range []*Finding{
		e.needless(), e.estimate(a), e.undercounted(a), e.cost(a), e.inTime(), e.killsProgress(),
		e.changed(a.Change), e.severalWaits(a), e.adopted(),
	} {
		if f != nil {
			all = append(all, *f)
		}
	}
	return all
}

// unit names what the clock's samples are.
func (e estimator) unit() string {
	if stats.MeasuresStays(e.clock) {
		return "wait"
	}
	return "task"
}

// within returns the words between the percentage and the duration, as in "95% of
// tasks complete within 3m".
func (e estimator) within() string {
	switch e.clock {
	case policy.Submitted:
		return "of waits to start are over within"
	case policy.Working:
		return "of tasks complete with work of at most"
	case policy.InputRequired, policy.AuthRequired:
		return "of waits are answered within"
	case policy.Idle:
		return "of tasks complete with no silence longer than"
	}
	return "of tasks complete within"
}

func (e estimator) estimate(a Advice) *Finding {
	switch {
	case !e.hasEnoughSamples():
		return finding(TooFew, "The data cannot tell from %s: a limit that keeps %s takes about %s.",
			humanize.CountGrouped(e.tasks(), e.tooFewUnit()), humanize.Share(e.keep), humanize.Number(e.samplesNeeded()))
	case a.QuantileMs == nil:
		return finding(CannotTell, "The data cannot tell: %s %s", e.describeKnown(), e.howToFindOut())
	case a.HighMs != nil:
		return finding(Estimate, "%s %s %s.", humanize.Share(e.keep), e.within(), humanize.Duration(*a.QuantileMs))
	}
	more := e.howToFindOut()
	if e.curve.Samples < e.samplesNeeded() {
		more = fmt.Sprintf("That takes about %s.", humanize.CountGrouped(e.samplesNeeded(), e.unit()))
	}
	return finding(CannotTell, "About %s %s %s, but the data cannot tell how much longer it might be, so no limit is suggested. %s",
		humanize.Share(e.keep), e.within(), humanize.Duration(*a.QuantileMs), more)
}

func (e estimator) tooFewUnit() string {
	if e.tasks() < e.curve.Samples {
		return "task"
	}
	return e.unit()
}

// samplesNeeded is about how many uncensored samples give the interval an upper end.
func (e estimator) samplesNeeded() int { return max(MinSamples, int(math.Round(5/(1-e.keep)))) }

// describeKnown says what share of the samples is known to end, and by when.
func (e estimator) describeKnown() string {
	if len(e.curve.Steps) == 0 {
		return fmt.Sprintf("no %s was seen to its natural end.", e.unit())
	}
	last := e.curve.Steps[len(e.curve.Steps)-1]
	return fmt.Sprintf("only %s %s %s, and the rest were cut short or are still open.",
		humanize.Share(math.Floor((1-last.Running)*1000+1e-6)/1000), e.within(), humanize.Duration(last.Time))
}

func (e estimator) howToFindOut() string {
	if e.group.Revisions[0].Shadow {
		return "Leave the policy in shadow until more have ended. If the rest never do, no limit keeps that many: lower --keep."
	}
	for _, name := range policy.Clocks() {
		// An orphan is cancelled because its parent was stopped, not because it is slow.
		if name != policy.Orphaned && e.group.Revisions[0].Clock(name).Expired > 0 {
			return "To find out, set shadow: true on the policy for a while, so that slow ones are watched to their end."
		}
	}
	return "No clock is cancelling slow ones, so shadow would show no more. Wait for more to end; if the rest never do, lower --keep."
}

func (e estimator) undercounted(a Advice) *Finding {
	estimated := e.estimated()
	switch {
	case !e.undercounts() || estimated == nil || a.SuggestedMs != nil && *a.SuggestedMs == *estimated:
		return nil
	case a.SuggestedMs == nil:
		return finding(Undercounted, "Looks miss some of this time, so no limit is suggested. Try one in shadow.")
	}
	return finding(Undercounted, "Looks miss some of this time, and a shorter limit brings closer looks that miss less. Try any limit below %s in shadow first.",
		humanize.Limit(*a.SuggestedMs))
}

func (e estimator) cost(a Advice) *Finding {
	c := e.present()
	if a.Present == nil || c.Settled == 0 {
		return nil
	}
	limit := "The present limit"
	if c.Own {
		limit = "The " + ownLimit(*a.Present)
	} else if c.Limit > 0 {
		limit += " of " + humanize.Limit(c.Limit)
	}
	text := fmt.Sprintf("%s cancelled %s", limit, e.describeCancelled(*a.Present))
	if a.Present.Shadow {
		text = fmt.Sprintf("%s would have cancelled %s", limit, e.describeCancelled(*a.Present))
	}
	if c.WouldCancel > 0 {
		text += fmt.Sprintf(", of which %s went on to complete", humanize.Number(c.CompletedAnyway))
	}
	if c.Escalated > 0 {
		text += ", and escalated " + humanize.CountGrouped(c.Escalated, "task")
	}
	return finding(Costs, "%s.", text)
}

// ownLimit names a limit that registrations set.
func ownLimit(c Cost) string {
	if c.Varies || c.LimitMs == 0 {
		return "tasks' own limits"
	}
	return "tasks' own limit of " + humanize.Limit(c.LimitMs)
}

func (e estimator) describeCancelled(c Cost) string {
	if c.Cancelled == 0 {
		return "none of " + humanize.CountGrouped(c.Settled, e.unit())
	}
	return fmt.Sprintf("%s of %s (%s)", humanize.Number(c.Cancelled), humanize.CountGrouped(c.Settled, e.unit()), humanize.Ratio(c.Cancelled, c.Settled))
}

func (e estimator) inTime() *Finding {
	r, c := e.group.Revisions[0], e.present()
	switch {
	case e.clock != policy.TTL || c.Limit == 0 || r.Closed == 0 || e.needless() != nil:
		return nil
	case c.Own:
		return finding(InTime, "Registrations set this limit, so it comes from each result's use and not from the data: %s completed in time.",
			humanize.Ratio(r.InTime, r.Closed))
	}
	return finding(InTime, "If results go stale, let their use set the limit: %s completed in time.", humanize.Ratio(r.InTime, r.Closed))
}

func (e estimator) killsProgress() *Finding {
	c := e.present()
	if c.Progressing == 0 || 10*c.Progressing < c.Expired {
		return nil
	}
	return finding(KillsProgress, "This clock is killing work that was still making progress: %s of the %s that it cancelled. Put a step such as renew: %s before cancel, or use an idle clock.",
		humanize.Number(c.Progressing), humanize.Number(c.Expired), humanize.Limit(roundUp(float64(c.Limit)/2)))
}

func (e estimator) needless() *Finding {
	g := e.group
	orphans, _ := g.Cancels(policy.Orphaned)
	if e.clock != policy.TTL || e.curve.Samples-e.curve.Censored < MinSamples || g.Waited+g.Outcomes.Unseen > 0 || g.Asked > orphans || e.curve.Running(maxQuickTaskMs) > 0.001 {
		return nil
	}
	if expired, wouldCancel := g.Cancels(policy.TTL); expired+wouldCancel > 0 {
		return nil
	}
	return finding(Needless, "A ttl is not worth having here: these tasks end in seconds and never wait. A timeout on the call would do.")
}

func (e estimator) changed(c *Change) *Finding {
	if c == nil {
		return nil
	}
	terms := func(c Cost) string {
		text := "no limit"
		if c.Own {
			text = "the " + ownLimit(c)
		} else if c.LimitMs > 0 {
			text = humanize.Limit(c.LimitMs)
		}
		if c.Shadow {
			text += " in shadow"
		}
		return text
	}
	change := fmt.Sprintf("the change from %s to %s", terms(c.Before), terms(c.After))
	if terms(c.Before) == terms(c.After) {
		change = fmt.Sprintf("the change from revision %s to %s", c.Before.Revision, c.After.Revision)
	}
	verdict := fmt.Sprintf("T%s %s", change[1:], c.Verdict)
	if c.Verdict == TooEarly {
		verdict = fmt.Sprintf("It is too early to tell whether %s worked", change)
	}
	text := fmt.Sprintf("%s: cancels went from %s to %s, against a target of %s", verdict, e.describeCancelled(c.Before), e.describeCancelled(c.After), humanize.Share(1-e.keep))
	if open := e.present().Pending; c.Verdict == TooEarly && open > 0 {
		text += fmt.Sprintf(", with %s still open", humanize.Number(open))
	}
	return finding(Changed, "%s.", text)
}

func (e estimator) severalWaits(a Advice) *Finding {
	if !e.measuresWaits() || a.QuantileMs == nil || e.group.Waited == 0 {
		return nil
	}
	each := float64(e.curve.Samples) / float64(e.group.Waited)
	if each < 1.5 {
		return nil
	}
	return finding(SeveralWaits, "A task that waits does so %.1f times on average, so keeping %s of waits may keep only %s of those tasks.",
		each, humanize.Share(e.keep), humanize.Share(math.Round(math.Pow(e.keep, each)*100)/100))
}

func (e estimator) adopted() *Finding {
	if e.group.Adopted == 0 || e.clock != policy.TTL && e.clock != policy.Working {
		return nil
	}
	return finding(Adopted, "The estimate leaves out %s, whose start is unknown.", humanize.CountGrouped(e.group.Adopted, "adopted task"))
}
