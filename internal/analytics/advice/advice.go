// Package advice suggests a limit for each clock, with a confidence interval.
//
// Its keep parameter is the fraction of tasks that should finish within the limit.
package advice

import (
	"math"
	"strings"
	"sync"
	"time"

	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/analytics/survival"
	"github.com/useby/useby/shared/policy"
)

// DefaultKeep is the fraction of tasks that should finish within a limit, unless the user gives another.
const DefaultKeep = 0.95

const (
	// MinSamples is the fewest tasks from which anything is estimated.
	MinSamples = 20
	// headroom allows for future tasks being slower than those measured.
	headroom = 1.25
	// maxQuickTaskMs is the longest that a task can take and still end "in seconds".
	maxQuickTaskMs = 30_000
)

// Advice is about one clock, for one agent's tasks under one policy. Times are in
// milliseconds, and nil where the data cannot tell.
type Advice struct {
	Agent  string       `json:"agent"`
	Policy string       `json:"policy"`
	Clock  policy.Clock `json:"clock"`
	// Samples counts tasks, or stays for a clock that measures those. Censored counts the
	// samples that were not seen to end normally.
	Samples  int `json:"samples"`
	Censored int `json:"censored"`
	// QuantileMs is the time within which the fraction keep of the samples end. LowMs and
	// HighMs are its 95% confidence interval.
	QuantileMs  *int64 `json:"quantileMs"`
	LowMs       *int64 `json:"lowMs"`
	HighMs      *int64 `json:"highMs"`
	SuggestedMs *int64 `json:"suggestedMs"`
	// Present is nil if the policy does not run the clock.
	Present *Cost `json:"present"`
	// Change is nil unless the policy's latest change affects the clock.
	Change   *Change   `json:"change,omitempty"`
	Findings []Finding `json:"findings"`
	// Note holds the text of every finding.
	Note string `json:"note"`
}

// Has reports whether any finding is of a kind.
func (a Advice) Has(kind Kind) bool {
	for _, f := range a.Findings {
		if f.Kind == kind {
			return true
		}
	}
	return false
}

// Suggestion returns the limit to put in the policy, or zero if there is none. A
// policy cannot change a limit that registrations set.
func (a Advice) Suggestion() int64 {
	if a.SuggestedMs == nil || a.Has(Needless) || a.setBySenders() {
		return 0
	}
	return *a.SuggestedMs
}

func (a Advice) setBySenders() bool { return a.Present != nil && a.Present.Own }

// Cost is what a limit did under one revision of its policy.
type Cost struct {
	Revision string `json:"revision"`
	// LimitMs is zero if the revision had none, and the median if it Varies by task.
	LimitMs int64 `json:"limitMs"`
	Varies  bool  `json:"varies"`
	// Own is true if registrations set the limit, instead of the policy.
	Own    bool `json:"own"`
	Shadow bool `json:"shadow"`
	// Cancelled counts those of Settled that it cancelled, or in shadow would have.
	Cancelled int `json:"cancelled"`
	Settled   int `json:"settled"`
}

func costOf(r *stats.Revision, name policy.Clock) Cost {
	c := r.Clock(name)
	return Cost{Revision: r.Hash, LimitMs: c.Limit, Varies: c.Varies, Own: c.Own, Shadow: r.Shadow, Cancelled: c.Cancelled(), Settled: c.Settled}
}

// All returns the advice for every group.
func All(t *stats.Stats, keep float64) []Advice {
	all := []Advice{}
	for _, g := range t.Groups {
		all = append(all, For(g, keep)...)
	}
	return all
}

// For returns the advice for a group's ttl, for each other clock that its policy runs,
// and for each kind of wait that its tasks had. There is none for the orphaned clock.
func For(g *stats.Group, keep float64) (all []Advice) {
	for _, name := range policy.Clocks() {
		if e := newEstimator(g, name, keep); e.relevant() {
			all = append(all, e.advice())
		}
	}
	return all
}

// estimator works out the advice for one clock of one group.
type estimator struct {
	group *stats.Group
	clock policy.Clock
	curve survival.Curve
	keep  float64
	// quantile is empty if there is too little data. It is cached, because it scans the curve.
	quantile func() survival.Quantile
}

func newEstimator(g *stats.Group, clock policy.Clock, keep float64) estimator {
	e := estimator{group: g, clock: clock, curve: g.Curves[clock], keep: keep}
	e.quantile = sync.OnceValue(e.findQuantile)
	return e
}

func (e estimator) present() *stats.Clock { return e.group.Revisions[0].Clock(e.clock) }

func (e estimator) relevant() bool {
	if e.clock == policy.Orphaned {
		// Its purpose is to cancel tasks that would finish, so keep is no target for it.
		return false
	}
	for _, r := range e.group.Revisions {
		if c := r.Clock(e.clock); c.Cancelled() > 0 || c.Limit > 0 && e.curve.Samples > 0 {
			return true
		}
	}
	return e.clock == policy.TTL || e.measuresWaits() && e.curve.Samples > 0
}

func (e estimator) measuresWaits() bool {
	return e.clock == policy.InputRequired || e.clock == policy.AuthRequired
}

// undercounts reports whether the clock counts only the time that looks confirm. A
// shorter limit makes looks more frequent, so the same task can measure much longer.
func (e estimator) undercounts() bool { return e.clock == policy.Idle || e.clock == policy.Working }

// tasks returns at most how many tasks the samples come from. The waits of one task
// are not independent, so many of them are still too little data.
func (e estimator) tasks() int {
	if e.measuresWaits() {
		return min(e.curve.Samples, e.group.Waited)
	}
	return e.curve.Samples
}

// hasEnoughSamples reports whether at least one sample can be expected to exceed the quantile.
func (e estimator) hasEnoughSamples() bool {
	return e.tasks() >= MinSamples && float64(e.curve.Samples)*(1-e.keep) > 0.999
}

func (e estimator) findQuantile() survival.Quantile {
	if !e.hasEnoughSamples() {
		return survival.Quantile{}
	}
	if quantile := e.curve.Quantile(e.keep); quantile.Time != nil {
		return quantile
	}
	return survival.Quantile{}
}

// estimated returns the limit that the curve alone supports. It starts from the
// top of the interval, because a limit that is too short costs more than one too long.
func (e estimator) estimated() *int64 {
	high := e.quantile().High
	if high == nil {
		return nil
	}
	return new(roundUp(float64(*high) * headroom))
}

// minSafeLimit returns the shortest limit that is known to be safe for an
// undercounting clock: its current limit, or one that whole tasks finish within.
func (e estimator) minSafeLimit() *int64 {
	whole := newEstimator(e.group, policy.TTL, e.keep).estimated()
	if limit := e.present().Limit; limit > 0 && (whole == nil || limit < *whole) {
		return &limit
	}
	return whole
}

func (e estimator) advice() Advice {
	quantile := e.quantile()
	a := Advice{
		Agent: e.group.Agent, Policy: e.group.Policy, Clock: e.clock, Samples: e.curve.Samples, Censored: e.curve.Censored,
		QuantileMs: quantile.Time, LowMs: quantile.Low, HighMs: quantile.High, SuggestedMs: e.estimated(), Change: e.change(),
	}
	if e.undercounts() && a.SuggestedMs != nil {
		if floor := e.minSafeLimit(); floor == nil || *floor > *a.SuggestedMs {
			a.SuggestedMs = floor
		}
	}
	if c := e.present(); c.Limit > 0 || c.Cancelled() > 0 {
		a.Present = new(costOf(e.group.Revisions[0], e.clock))
	}
	a.Findings = e.findings(a)
	var note []string
	for _, f := range a.Findings {
		note = append(note, f.Text)
	}
	a.Note = strings.Join(note, " ")
	return a
}

// roundUp rounds ms up to a round limit, such as 15m. Above 6s, it adds at most a sixth.
func roundUp(ms float64) int64 {
	const day = 24 * time.Hour
	grain := time.Second
	for _, coarser := range []time.Duration{
		5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, day,
	} {
		if float64(coarser.Milliseconds()) <= ms/6 {
			grain = coarser
		}
	}
	return max(int64(math.Ceil(ms/float64(grain.Milliseconds()))), 1) * grain.Milliseconds()
}
