package survival

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Weeks of remission under 6-mercaptopurine, from Freireich and others, 1963.
func remission() Curve {
	return Estimate([]int64{23, 6, 6, 6, 7, 10, 13, 16, 22}, []int64{35, 6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34})
}

func formatQuantile(q Quantile) string {
	one := func(t *int64) string {
		if t == nil {
			return "?"
		}
		return fmt.Sprint(*t)
	}
	return fmt.Sprintf("%s (%s to %s)", one(q.Time), one(q.Low), one(q.High))
}

func TestThePublishedTable(t *testing.T) {
	curve := remission().Supported()
	var got []string
	for _, s := range curve.Steps {
		got = append(got, fmt.Sprintf("%d %d %d %.3f %.3f", s.Time, s.AtRisk, s.Events, s.Running, s.standardError()))
	}
	want := []string{
		"6 21 3 0.857 0.076", "7 17 1 0.807 0.087", "10 15 1 0.753 0.096", "13 12 1 0.690 0.107",
		"16 11 1 0.627 0.114", "22 7 1 0.538 0.128", "23 6 1 0.448 0.135",
	}
	if !slices.Equal(got, want) || curve.Samples != 21 || curve.Censored != 12 || curve.Reach != 35 {
		t.Errorf("got %q from %+v", got, curve)
	}
	if got := formatQuantile(curve.Quantile(0.5)); got != "23 (13 to ?)" {
		t.Errorf("the median is %s", got)
	}
	if q := curve.Quantile(0.75); q.Time != nil {
		t.Errorf("the 75th percentile cannot be told, and is %s", formatQuantile(q))
	}
}

func TestQuantiles(t *testing.T) {
	upTo := func(n int64) (times []int64) {
		for i := range n {
			times = append(times, i+1)
		}
		return times
	}
	same := func(n int, time int64) []int64 { return slices.Repeat([]int64{time}, n) }
	for _, c := range []struct {
		name             string
		events, censored []int64
		want             string
	}{
		{"nothing", nil, nil, "? (? to ?)"},
		{"nothing ended", nil, upTo(500), "? (? to ?)"},
		{"the slowest of a few is no upper bound", upTo(20), nil, "19 (17 to ?)"},
		{"a share that is met exactly", upTo(1000), nil, "950 (936 to 964)"},
		{"a few that tie", same(30, 7), nil, "7 (7 to ?)"},
		{"many that tie", same(72, 7), nil, "7 (7 to 7)"},
		{"a tie with a cancel", same(90, 7), same(10, 7), "? (? to ?)"},
		{"two do not speak for three hundred", append(upTo(700), 900, 950), same(300, 800), "? (? to ?)"},
	} {
		if got := formatQuantile(Estimate(c.events, c.censored).Supported().Quantile(0.95)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

// Suggested limits use the interval's upper end, so it must seldom be too short.
func TestTheUpperEndIsSeldomTooShort(t *testing.T) {
	const trials = 2000
	random := rand.New(rand.NewPCG(1, 2))
	truth := int64(60_000 * math.Exp(1.644854))
	for _, n := range []int{60, 120, 500} {
		short := 0
		for range trials {
			var events, censored []int64
			for range n {
				took, watched := int64(60_000*math.Exp(random.NormFloat64())), random.Int64N(1_500_000)
				if took <= watched {
					events = append(events, took)
				} else {
					censored = append(censored, watched)
				}
			}
			if q := Estimate(events, censored).Supported().Quantile(0.95); q.High != nil && *q.High < truth {
				short++
			}
		}
		if short > trials*35/1000 {
			t.Errorf("with %d samples it was too short in %d of %d trials", n, short, trials)
		}
	}
}

func TestWilson(t *testing.T) {
	if low, high := Wilson(10, 100); fmt.Sprintf("%.4f %.4f", low, high) != "0.0552 0.1744" {
		t.Errorf("got %f to %f", low, high)
	}
}

// standardError returns that of Running, by Greenwood's formula, as the published table gives it.
func (s Step) standardError() float64 {
	if s.Running == 0 {
		return 0
	}
	return s.Running * math.Sqrt(s.greenwood)
}
