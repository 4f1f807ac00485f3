package simulation

import (
	"math/rand/v2"
	"time"
)

// random is a run's only source of randomness.
type random struct{ *rand.Rand }

func (r random) chance(p float64) bool { return p > 0 && r.Float64() < p }

// between returns a duration in whole microseconds.
func (r random) between(low, high time.Duration) time.Duration {
	return low + time.Duration(r.Int64N(int64(high-low)+1)).Truncate(time.Microsecond)
}

// latency returns the time of one healthy trip across the network.
func (r random) latency() time.Duration { return r.between(time.Millisecond, 10*time.Millisecond) }

// faultDelay returns how long a fault lasts: from under a second to longer than a lease.
func (r random) faultDelay() time.Duration {
	return r.between(20*time.Millisecond, pick(r, time.Second, 5*time.Second, 40*time.Second))
}

func pick[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }
