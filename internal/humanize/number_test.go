package humanize

import "testing"

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{Number(999), "999"}, {Number(1_234_567), "1,234,567"},
		{CountGrouped(1, "task"), "1 task"}, {CountGrouped(1000, "task"), "1,000 tasks"},
		{Share(0.9995), "99.95%"}, {Share(1 - 0.95), "5%"},
		{Ratio(0, 0), None}, {Ratio(0, 5), "0%"}, {Ratio(1, 3), "33.3%"}, {Ratio(5, 5), "100%"},
		{Ratio(1, 5000), "<0.1%"}, {Ratio(4999, 5000), ">99.9%"},
		{Duration(0), "0ms"}, {Duration(1950), "1.9s"}, {Duration(95_400), "1m 35s"}, {Limit(90_000), "1m30s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
