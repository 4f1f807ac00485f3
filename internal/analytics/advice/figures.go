package advice

import "github.com/useby/useby/internal/humanize/figure"

// Figures is the numbers of an Advice, as a table shows them.
type Figures struct {
	Samples, Quantile, Interval, Present, Suggested string
}

// Figures words the advice's numbers.
func (a Advice) Figures() Figures {
	f := Figures{Samples: figure.Number(a.Samples), Quantile: "cannot tell", Interval: figure.None, Present: "none", Suggested: figure.None}
	if a.Censored > 0 {
		f.Samples += " (" + figure.Number(a.Censored) + " censored)"
	}
	if a.QuantileMs != nil {
		f.Quantile, f.Interval = figure.Duration(*a.QuantileMs), figure.Duration(*a.LowMs)+" or more"
	}
	if a.HighMs != nil {
		f.Interval = figure.Duration(*a.LowMs) + " to " + figure.Duration(*a.HighMs)
	}
	switch p := a.Present; {
	case p == nil:
	case p.Varies || p.LimitMs == 0:
		f.Present = "varies"
	case p.Own && p.Shadow:
		f.Present = figure.Limit(p.LimitMs) + " (own, shadow)"
	case p.Own:
		f.Present = figure.Limit(p.LimitMs) + " (own)"
	case p.Shadow:
		f.Present = figure.Limit(p.LimitMs) + " (shadow)"
	default:
		f.Present = figure.Limit(p.LimitMs)
	}
	switch {
	case a.Suggestion() > 0:
		f.Suggested = figure.Limit(a.Suggestion())
	case a.Has(Needless):
		f.Suggested = "not needed"
	case a.sendersSet():
		f.Suggested = "up to senders"
	}
	return f
}
