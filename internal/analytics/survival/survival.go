// Package survival estimates how long things take when some durations are censored,
// which means known only as a lower bound. It uses the Kaplan-Meier estimator.
package survival

import (
	"math"
	"slices"
	"sort"
)

const (
	// z is the z-score of a 95% interval, and tail is the probability on each side of it.
	z    = 1.959964
	tail = 0.025
	// epsilon absorbs floating-point error when an estimate should equal a share exactly.
	epsilon = 1e-9
)

// Step is a time at which at least one thing ended.
type Step struct {
	Time int64
	// AtRisk counts those still running just before, and Events those that then ended.
	AtRisk, Events int
	// Running is the estimated share that is still running after Time.
	Running float64
	// greenwood is the variance of the logarithm of Running.
	greenwood float64
}

// Curve is a Kaplan-Meier estimate.
type Curve struct {
	Steps             []Step
	Samples, Censored int
	// Reach is the last time that the curve has data for.
	Reach int64
}

// Estimate takes the times at which things ended, and the times at which others were
// last known to be running. It sorts both in place. A sample that is censored at the
// time of an event counts as still at risk for that event.
func Estimate(events, censored []int64) Curve {
	slices.Sort(events)
	slices.Sort(censored)
	c := Curve{Samples: len(events) + len(censored), Censored: len(censored)}
	if len(censored) > 0 {
		c.Reach = censored[len(censored)-1]
	}
	c.Steps = slices.Grow(c.Steps, distinct(events))
	for step := (Step{Running: 1}); len(events) > 0; events = events[step.Events:] {
		step.Time, step.Events = events[0], 1
		for step.Events < len(events) && events[step.Events] == step.Time {
			step.Events++
		}
		for len(censored) > 0 && censored[0] < step.Time {
			censored = censored[1:]
		}
		step.AtRisk = len(events) + len(censored)
		n, d := float64(step.AtRisk), float64(step.Events)
		step.Running *= (n - d) / n
		step.greenwood += d / (n * (n - d))
		c.Steps, c.Reach = append(c.Steps, step), max(c.Reach, step.Time)
	}
	return c
}

func distinct(sorted []int64) (n int) {
	for i, time := range sorted {
		if i == 0 || time != sorted[i-1] {
			n++
		}
	}
	return n
}

// Supported truncates the curve where too few samples are at risk to represent the
// rest. Otherwise two tasks that escaped a cancel could decide the estimate for a
// thousand that did not.
func (c Curve) Supported() Curve {
	const minAtRisk, maxWeight = 10, 4
	running := 1.0
	for i, s := range c.Steps {
		if s.AtRisk < minAtRisk && float64(maxWeight*s.AtRisk) < running*float64(c.Samples) {
			c.Steps, c.Reach = c.Steps[:i], s.Time
			break
		}
		running = s.Running
	}
	return c
}

// Running returns the estimated share still running after a time, which must be within Reach.
func (c Curve) Running(time int64) float64 {
	if i := c.StepAt(time); i >= 0 {
		return c.Steps[i].Running
	}
	return 1
}

// StepAt returns the index of the step in force at a time, or -1 before the first.
func (c Curve) StepAt(time int64) int {
	return sort.Search(len(c.Steps), func(i int) bool { return c.Steps[i].Time > time }) - 1
}

// Bounds returns the 95% interval of step i's estimate. It uses the log-log scale,
// which stays accurate near zero, where limits are read from the curve.
func (c Curve) Bounds(i int) (low, high float64) {
	s := c.Steps[i]
	if s.Running > 0 {
		log := math.Log(s.Running)
		spread := math.Exp(z * math.Sqrt(s.greenwood) / -log)
		return math.Exp(log * spread), math.Exp(log / spread)
	}
	// Greenwood's formula is undefined once all have ended. Use the exact binomial bound
	// on the share that could run longer without appearing in the sample.
	high = 1
	if i > 0 {
		_, high = c.Bounds(i - 1)
	}
	return 0, high * (1 - math.Pow(tail, 1/float64(s.AtRisk)))
}

// Quantile is the time by which a share has ended, with its 95% interval. Each is
// nil if the curve never falls that far.
type Quantile struct {
	Time, Low, High *int64
}

// Quantile returns the first times at which the estimate, and each of its bounds,
// shows that share ended.
func (c Curve) Quantile(share float64) (q Quantile) {
	left := 1 - share + epsilon
	for i, s := range c.Steps {
		low, high := c.Bounds(i)
		if q.Low == nil && low <= left {
			q.Low = new(s.Time)
		}
		if q.Time == nil && s.Running <= left {
			q.Time = new(s.Time)
		}
		if high <= left {
			q.High = new(s.Time)
			break
		}
	}
	return q
}

// Wilson returns the 95% interval of a share seen in some of n trials.
func Wilson(some, n int) (low, high float64) {
	k, total := float64(some), float64(n)
	middle := (k + z*z/2) / (total + z*z)
	half := z / (total + z*z) * math.Sqrt(k*(total-k)/total+z*z/4)
	return middle - half, middle + half
}
