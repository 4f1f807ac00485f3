package advice

import "github.com/useby/useby/internal/humanize"

// Figures is the numbers of an Advice, as a table shows them.
type Figures struct {
	Samples, Quantile, Interval, Present, Suggested string
}

// Figures formats the advice's numbers.
func (a Advice) Figures() Figures {
	f := Figures{Samples: humanize.Number(a.Samples), Quantile: "cannot tell", Interval: humanize.None, Present: "none", Suggested: humanize.None}
	if a.Censored > 0 {
		f.Samples += " (" + humanize.Number(a.Censored) + " censored)"
	}
	if a.QuantileMs != nil {
		f.Quantile, f.Interval = humanize.Duration(*a.QuantileMs), humanize.Duration(*a.LowMs)+" or more"
	}
	if a.HighMs != nil {
		f.Interval = humanize.Duration(*a.LowMs) + " to " + humanize.Duration(*a.HighMs)
	}
	if p := a.Present; p != nil {
		switch {
		case p.Varies || p.LimitMs == 0:
			f.Present = "varies"
		case p.Own && p.Shadow:
			f.Present = humanize.Limit(p.LimitMs) + " (by senders, shadow)"
		case p.Own:
			f.Present = humanize.Limit(p.LimitMs) + " (by senders)"
		case p.Shadow:
			f.Present = humanize.Limit(p.LimitMs) + " (shadow)"
		default:
			f.Present = humanize.Limit(p.LimitMs)
		}
	}
	switch {
	case a.Suggestion() > 0:
		f.Suggested = humanize.Limit(a.Suggestion())
	case a.Has(Needless):
		f.Suggested = "not needed"
	case a.setBySenders():
		f.Suggested = "set by senders"
	}
	return f
}
